from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Subscription(_message.Message):
    __slots__ = ("sender", "subscriber", "address")
    SENDER_FIELD_NUMBER: _ClassVar[int]
    SUBSCRIBER_FIELD_NUMBER: _ClassVar[int]
    ADDRESS_FIELD_NUMBER: _ClassVar[int]
    sender: str
    subscriber: str
    address: str
    def __init__(self, sender: _Optional[str] = ..., subscriber: _Optional[str] = ..., address: _Optional[str] = ...) -> None: ...

class Batch(_message.Message):
    __slots__ = ("envelopes", "taken")
    ENVELOPES_FIELD_NUMBER: _ClassVar[int]
    TAKEN_FIELD_NUMBER: _ClassVar[int]
    envelopes: _containers.RepeatedScalarFieldContainer[bytes]
    taken: int
    def __init__(self, envelopes: _Optional[_Iterable[bytes]] = ..., taken: _Optional[int] = ...) -> None: ...

class Envelope(_message.Message):
    __slots__ = ("id", "trace", "kind", "sent_us", "timeout", "relay", "mutation", "read_repair", "hint", "read", "fold", "truncate", "gossip_syn", "gossip_ack", "gossip_news", "echo", "schema_push", "schema_pull", "validate", "stream_prepare", "stream_receive", "fetch", "stream_complete", "stream_init", "repair_step", "mutations", "counter", "batchlog_store", "batchlog_remove", "paxos_prepare", "paxos_propose", "paxos_commit", "ring_exchange", "restore_replicas", "ring_reply", "done", "failure", "read_reply", "fold_reply", "echo_reply", "schema_reply", "leaves", "chunk", "job", "vote")
    ID_FIELD_NUMBER: _ClassVar[int]
    TRACE_FIELD_NUMBER: _ClassVar[int]
    KIND_FIELD_NUMBER: _ClassVar[int]
    SENT_US_FIELD_NUMBER: _ClassVar[int]
    TIMEOUT_FIELD_NUMBER: _ClassVar[int]
    RELAY_FIELD_NUMBER: _ClassVar[int]
    MUTATION_FIELD_NUMBER: _ClassVar[int]
    READ_REPAIR_FIELD_NUMBER: _ClassVar[int]
    HINT_FIELD_NUMBER: _ClassVar[int]
    READ_FIELD_NUMBER: _ClassVar[int]
    FOLD_FIELD_NUMBER: _ClassVar[int]
    TRUNCATE_FIELD_NUMBER: _ClassVar[int]
    GOSSIP_SYN_FIELD_NUMBER: _ClassVar[int]
    GOSSIP_ACK_FIELD_NUMBER: _ClassVar[int]
    GOSSIP_NEWS_FIELD_NUMBER: _ClassVar[int]
    ECHO_FIELD_NUMBER: _ClassVar[int]
    SCHEMA_PUSH_FIELD_NUMBER: _ClassVar[int]
    SCHEMA_PULL_FIELD_NUMBER: _ClassVar[int]
    VALIDATE_FIELD_NUMBER: _ClassVar[int]
    STREAM_PREPARE_FIELD_NUMBER: _ClassVar[int]
    STREAM_RECEIVE_FIELD_NUMBER: _ClassVar[int]
    FETCH_FIELD_NUMBER: _ClassVar[int]
    STREAM_COMPLETE_FIELD_NUMBER: _ClassVar[int]
    STREAM_INIT_FIELD_NUMBER: _ClassVar[int]
    REPAIR_STEP_FIELD_NUMBER: _ClassVar[int]
    MUTATIONS_FIELD_NUMBER: _ClassVar[int]
    COUNTER_FIELD_NUMBER: _ClassVar[int]
    BATCHLOG_STORE_FIELD_NUMBER: _ClassVar[int]
    BATCHLOG_REMOVE_FIELD_NUMBER: _ClassVar[int]
    PAXOS_PREPARE_FIELD_NUMBER: _ClassVar[int]
    PAXOS_PROPOSE_FIELD_NUMBER: _ClassVar[int]
    PAXOS_COMMIT_FIELD_NUMBER: _ClassVar[int]
    RING_EXCHANGE_FIELD_NUMBER: _ClassVar[int]
    RESTORE_REPLICAS_FIELD_NUMBER: _ClassVar[int]
    RING_REPLY_FIELD_NUMBER: _ClassVar[int]
    DONE_FIELD_NUMBER: _ClassVar[int]
    FAILURE_FIELD_NUMBER: _ClassVar[int]
    READ_REPLY_FIELD_NUMBER: _ClassVar[int]
    FOLD_REPLY_FIELD_NUMBER: _ClassVar[int]
    ECHO_REPLY_FIELD_NUMBER: _ClassVar[int]
    SCHEMA_REPLY_FIELD_NUMBER: _ClassVar[int]
    LEAVES_FIELD_NUMBER: _ClassVar[int]
    CHUNK_FIELD_NUMBER: _ClassVar[int]
    JOB_FIELD_NUMBER: _ClassVar[int]
    VOTE_FIELD_NUMBER: _ClassVar[int]
    id: int
    trace: int
    kind: str
    sent_us: int
    timeout: float
    relay: Relay
    mutation: bytes
    read_repair: bytes
    hint: Hint
    read: Read
    fold: Fold
    truncate: Truncate
    gossip_syn: Gossip
    gossip_ack: Gossip
    gossip_news: Gossip
    echo: Gossip
    schema_push: SchemaEntries
    schema_pull: Empty
    validate: Scan
    stream_prepare: Stream
    stream_receive: Stream
    fetch: Fetch
    stream_complete: bytes
    stream_init: Empty
    repair_step: RepairStep
    mutations: Mutations
    counter: CounterWrite
    batchlog_store: LoggedBatch
    batchlog_remove: bytes
    paxos_prepare: Proposal
    paxos_propose: Proposal
    paxos_commit: Proposal
    ring_exchange: RingView
    restore_replicas: RestoreReplicas
    ring_reply: RingView
    done: Empty
    failure: Failure
    read_reply: ReadReply
    fold_reply: FoldReply
    echo_reply: Gossip
    schema_reply: SchemaEntries
    leaves: Leaves
    chunk: Chunk
    job: JobState
    vote: Vote
    def __init__(self, id: _Optional[int] = ..., trace: _Optional[int] = ..., kind: _Optional[str] = ..., sent_us: _Optional[int] = ..., timeout: _Optional[float] = ..., relay: _Optional[_Union[Relay, _Mapping]] = ..., mutation: _Optional[bytes] = ..., read_repair: _Optional[bytes] = ..., hint: _Optional[_Union[Hint, _Mapping]] = ..., read: _Optional[_Union[Read, _Mapping]] = ..., fold: _Optional[_Union[Fold, _Mapping]] = ..., truncate: _Optional[_Union[Truncate, _Mapping]] = ..., gossip_syn: _Optional[_Union[Gossip, _Mapping]] = ..., gossip_ack: _Optional[_Union[Gossip, _Mapping]] = ..., gossip_news: _Optional[_Union[Gossip, _Mapping]] = ..., echo: _Optional[_Union[Gossip, _Mapping]] = ..., schema_push: _Optional[_Union[SchemaEntries, _Mapping]] = ..., schema_pull: _Optional[_Union[Empty, _Mapping]] = ..., validate: _Optional[_Union[Scan, _Mapping]] = ..., stream_prepare: _Optional[_Union[Stream, _Mapping]] = ..., stream_receive: _Optional[_Union[Stream, _Mapping]] = ..., fetch: _Optional[_Union[Fetch, _Mapping]] = ..., stream_complete: _Optional[bytes] = ..., stream_init: _Optional[_Union[Empty, _Mapping]] = ..., repair_step: _Optional[_Union[RepairStep, _Mapping]] = ..., mutations: _Optional[_Union[Mutations, _Mapping]] = ..., counter: _Optional[_Union[CounterWrite, _Mapping]] = ..., batchlog_store: _Optional[_Union[LoggedBatch, _Mapping]] = ..., batchlog_remove: _Optional[bytes] = ..., paxos_prepare: _Optional[_Union[Proposal, _Mapping]] = ..., paxos_propose: _Optional[_Union[Proposal, _Mapping]] = ..., paxos_commit: _Optional[_Union[Proposal, _Mapping]] = ..., ring_exchange: _Optional[_Union[RingView, _Mapping]] = ..., restore_replicas: _Optional[_Union[RestoreReplicas, _Mapping]] = ..., ring_reply: _Optional[_Union[RingView, _Mapping]] = ..., done: _Optional[_Union[Empty, _Mapping]] = ..., failure: _Optional[_Union[Failure, _Mapping]] = ..., read_reply: _Optional[_Union[ReadReply, _Mapping]] = ..., fold_reply: _Optional[_Union[FoldReply, _Mapping]] = ..., echo_reply: _Optional[_Union[Gossip, _Mapping]] = ..., schema_reply: _Optional[_Union[SchemaEntries, _Mapping]] = ..., leaves: _Optional[_Union[Leaves, _Mapping]] = ..., chunk: _Optional[_Union[Chunk, _Mapping]] = ..., job: _Optional[_Union[JobState, _Mapping]] = ..., vote: _Optional[_Union[Vote, _Mapping]] = ...) -> None: ...

class Empty(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class Relay(_message.Message):
    __slots__ = ("forward_to", "respond_to")
    FORWARD_TO_FIELD_NUMBER: _ClassVar[int]
    RESPOND_TO_FIELD_NUMBER: _ClassVar[int]
    forward_to: _containers.RepeatedScalarFieldContainer[str]
    respond_to: str
    def __init__(self, forward_to: _Optional[_Iterable[str]] = ..., respond_to: _Optional[str] = ...) -> None: ...

class Failure(_message.Message):
    __slots__ = ("reason",)
    class Reason(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
        __slots__ = ()
        UNKNOWN: _ClassVar[Failure.Reason]
        READ_TOO_MANY_TOMBSTONES: _ClassVar[Failure.Reason]
        TIMEOUT: _ClassVar[Failure.Reason]
        INCOMPATIBLE_SCHEMA: _ClassVar[Failure.Reason]
    UNKNOWN: Failure.Reason
    READ_TOO_MANY_TOMBSTONES: Failure.Reason
    TIMEOUT: Failure.Reason
    INCOMPATIBLE_SCHEMA: Failure.Reason
    REASON_FIELD_NUMBER: _ClassVar[int]
    reason: Failure.Reason
    def __init__(self, reason: _Optional[_Union[Failure.Reason, str]] = ...) -> None: ...

class Truncate(_message.Message):
    __slots__ = ("table_id",)
    TABLE_ID_FIELD_NUMBER: _ClassVar[int]
    table_id: bytes
    def __init__(self, table_id: _Optional[bytes] = ...) -> None: ...

class Hint(_message.Message):
    __slots__ = ("mutation", "created_us", "expires_at", "target", "trace")
    MUTATION_FIELD_NUMBER: _ClassVar[int]
    CREATED_US_FIELD_NUMBER: _ClassVar[int]
    EXPIRES_AT_FIELD_NUMBER: _ClassVar[int]
    TARGET_FIELD_NUMBER: _ClassVar[int]
    TRACE_FIELD_NUMBER: _ClassVar[int]
    mutation: bytes
    created_us: int
    expires_at: int
    target: str
    trace: int
    def __init__(self, mutation: _Optional[bytes] = ..., created_us: _Optional[int] = ..., expires_at: _Optional[int] = ..., target: _Optional[str] = ..., trace: _Optional[int] = ...) -> None: ...

class Mutations(_message.Message):
    __slots__ = ("mutations",)
    MUTATIONS_FIELD_NUMBER: _ClassVar[int]
    mutations: _containers.RepeatedScalarFieldContainer[bytes]
    def __init__(self, mutations: _Optional[_Iterable[bytes]] = ...) -> None: ...

class CounterWrite(_message.Message):
    __slots__ = ("mutations", "consistency")
    MUTATIONS_FIELD_NUMBER: _ClassVar[int]
    CONSISTENCY_FIELD_NUMBER: _ClassVar[int]
    mutations: _containers.RepeatedScalarFieldContainer[bytes]
    consistency: int
    def __init__(self, mutations: _Optional[_Iterable[bytes]] = ..., consistency: _Optional[int] = ...) -> None: ...

class LoggedBatch(_message.Message):
    __slots__ = ("id", "created_us", "mutations", "trace")
    ID_FIELD_NUMBER: _ClassVar[int]
    CREATED_US_FIELD_NUMBER: _ClassVar[int]
    MUTATIONS_FIELD_NUMBER: _ClassVar[int]
    TRACE_FIELD_NUMBER: _ClassVar[int]
    id: bytes
    created_us: int
    mutations: _containers.RepeatedScalarFieldContainer[bytes]
    trace: int
    def __init__(self, id: _Optional[bytes] = ..., created_us: _Optional[int] = ..., mutations: _Optional[_Iterable[bytes]] = ..., trace: _Optional[int] = ...) -> None: ...

class Proposal(_message.Message):
    __slots__ = ("table_id", "key", "ballot", "mutation")
    TABLE_ID_FIELD_NUMBER: _ClassVar[int]
    KEY_FIELD_NUMBER: _ClassVar[int]
    BALLOT_FIELD_NUMBER: _ClassVar[int]
    MUTATION_FIELD_NUMBER: _ClassVar[int]
    table_id: bytes
    key: bytes
    ballot: int
    mutation: bytes
    def __init__(self, table_id: _Optional[bytes] = ..., key: _Optional[bytes] = ..., ballot: _Optional[int] = ..., mutation: _Optional[bytes] = ...) -> None: ...

class Vote(_message.Message):
    __slots__ = ("granted", "promised", "accepted", "committed")
    GRANTED_FIELD_NUMBER: _ClassVar[int]
    PROMISED_FIELD_NUMBER: _ClassVar[int]
    ACCEPTED_FIELD_NUMBER: _ClassVar[int]
    COMMITTED_FIELD_NUMBER: _ClassVar[int]
    granted: bool
    promised: int
    accepted: Proposal
    committed: Proposal
    def __init__(self, granted: _Optional[bool] = ..., promised: _Optional[int] = ..., accepted: _Optional[_Union[Proposal, _Mapping]] = ..., committed: _Optional[_Union[Proposal, _Mapping]] = ...) -> None: ...

class TokenRange(_message.Message):
    __slots__ = ("left", "right")
    LEFT_FIELD_NUMBER: _ClassVar[int]
    RIGHT_FIELD_NUMBER: _ClassVar[int]
    left: int
    right: int
    def __init__(self, left: _Optional[int] = ..., right: _Optional[int] = ...) -> None: ...

class Read(_message.Message):
    __slots__ = ("command", "digest_only", "added_columns")
    COMMAND_FIELD_NUMBER: _ClassVar[int]
    DIGEST_ONLY_FIELD_NUMBER: _ClassVar[int]
    ADDED_COLUMNS_FIELD_NUMBER: _ClassVar[int]
    command: bytes
    digest_only: bool
    added_columns: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, command: _Optional[bytes] = ..., digest_only: _Optional[bool] = ..., added_columns: _Optional[_Iterable[str]] = ...) -> None: ...

class ReadReply(_message.Message):
    __slots__ = ("result", "digest", "live_rows", "tombstones")
    RESULT_FIELD_NUMBER: _ClassVar[int]
    DIGEST_FIELD_NUMBER: _ClassVar[int]
    LIVE_ROWS_FIELD_NUMBER: _ClassVar[int]
    TOMBSTONES_FIELD_NUMBER: _ClassVar[int]
    result: bytes
    digest: bytes
    live_rows: int
    tombstones: int
    def __init__(self, result: _Optional[bytes] = ..., digest: _Optional[bytes] = ..., live_rows: _Optional[int] = ..., tombstones: _Optional[int] = ...) -> None: ...

class Fold(_message.Message):
    __slots__ = ("cql", "keyspace", "values", "command", "consistency", "timeout", "schema_version", "page_size", "masks")
    class Value(_message.Message):
        __slots__ = ("data", "unset")
        DATA_FIELD_NUMBER: _ClassVar[int]
        UNSET_FIELD_NUMBER: _ClassVar[int]
        data: bytes
        unset: bool
        def __init__(self, data: _Optional[bytes] = ..., unset: _Optional[bool] = ...) -> None: ...
    CQL_FIELD_NUMBER: _ClassVar[int]
    KEYSPACE_FIELD_NUMBER: _ClassVar[int]
    VALUES_FIELD_NUMBER: _ClassVar[int]
    COMMAND_FIELD_NUMBER: _ClassVar[int]
    CONSISTENCY_FIELD_NUMBER: _ClassVar[int]
    TIMEOUT_FIELD_NUMBER: _ClassVar[int]
    SCHEMA_VERSION_FIELD_NUMBER: _ClassVar[int]
    PAGE_SIZE_FIELD_NUMBER: _ClassVar[int]
    MASKS_FIELD_NUMBER: _ClassVar[int]
    cql: str
    keyspace: str
    values: _containers.RepeatedCompositeFieldContainer[Fold.Value]
    command: bytes
    consistency: int
    timeout: float
    schema_version: bytes
    page_size: int
    masks: bool
    def __init__(self, cql: _Optional[str] = ..., keyspace: _Optional[str] = ..., values: _Optional[_Iterable[_Union[Fold.Value, _Mapping]]] = ..., command: _Optional[bytes] = ..., consistency: _Optional[int] = ..., timeout: _Optional[float] = ..., schema_version: _Optional[bytes] = ..., page_size: _Optional[int] = ..., masks: _Optional[bool] = ...) -> None: ...

class FoldReply(_message.Message):
    __slots__ = ("folded", "error")
    class Error(_message.Message):
        __slots__ = ("code", "fields")
        CODE_FIELD_NUMBER: _ClassVar[int]
        FIELDS_FIELD_NUMBER: _ClassVar[int]
        code: int
        fields: bytes
        def __init__(self, code: _Optional[int] = ..., fields: _Optional[bytes] = ...) -> None: ...
    FOLDED_FIELD_NUMBER: _ClassVar[int]
    ERROR_FIELD_NUMBER: _ClassVar[int]
    folded: bytes
    error: FoldReply.Error
    def __init__(self, folded: _Optional[bytes] = ..., error: _Optional[_Union[FoldReply.Error, _Mapping]] = ...) -> None: ...

class NodeState(_message.Message):
    __slots__ = ("name", "version", "generation", "schema_version", "serving", "shutdown", "load")
    NAME_FIELD_NUMBER: _ClassVar[int]
    VERSION_FIELD_NUMBER: _ClassVar[int]
    GENERATION_FIELD_NUMBER: _ClassVar[int]
    SCHEMA_VERSION_FIELD_NUMBER: _ClassVar[int]
    SERVING_FIELD_NUMBER: _ClassVar[int]
    SHUTDOWN_FIELD_NUMBER: _ClassVar[int]
    LOAD_FIELD_NUMBER: _ClassVar[int]
    name: str
    version: int
    generation: int
    schema_version: bytes
    serving: bool
    shutdown: bool
    load: int
    def __init__(self, name: _Optional[str] = ..., version: _Optional[int] = ..., generation: _Optional[int] = ..., schema_version: _Optional[bytes] = ..., serving: _Optional[bool] = ..., shutdown: _Optional[bool] = ..., load: _Optional[int] = ...) -> None: ...

class Gossip(_message.Message):
    __slots__ = ("nodes", "heartbeats", "versions", "states", "ring_digest", "sender")
    NODES_FIELD_NUMBER: _ClassVar[int]
    HEARTBEATS_FIELD_NUMBER: _ClassVar[int]
    VERSIONS_FIELD_NUMBER: _ClassVar[int]
    STATES_FIELD_NUMBER: _ClassVar[int]
    RING_DIGEST_FIELD_NUMBER: _ClassVar[int]
    SENDER_FIELD_NUMBER: _ClassVar[int]
    nodes: str
    heartbeats: bytes
    versions: bytes
    states: _containers.RepeatedScalarFieldContainer[bytes]
    ring_digest: bytes
    sender: bytes
    def __init__(self, nodes: _Optional[str] = ..., heartbeats: _Optional[bytes] = ..., versions: _Optional[bytes] = ..., states: _Optional[_Iterable[bytes]] = ..., ring_digest: _Optional[bytes] = ..., sender: _Optional[bytes] = ...) -> None: ...

class RingView(_message.Message):
    __slots__ = ("entries", "sender", "confirm")
    ENTRIES_FIELD_NUMBER: _ClassVar[int]
    SENDER_FIELD_NUMBER: _ClassVar[int]
    CONFIRM_FIELD_NUMBER: _ClassVar[int]
    entries: bytes
    sender: bytes
    confirm: bool
    def __init__(self, entries: _Optional[bytes] = ..., sender: _Optional[bytes] = ..., confirm: _Optional[bool] = ...) -> None: ...

class RestoreReplicas(_message.Message):
    __slots__ = ("id", "node", "ring")
    ID_FIELD_NUMBER: _ClassVar[int]
    NODE_FIELD_NUMBER: _ClassVar[int]
    RING_FIELD_NUMBER: _ClassVar[int]
    id: int
    node: str
    ring: bytes
    def __init__(self, id: _Optional[int] = ..., node: _Optional[str] = ..., ring: _Optional[bytes] = ...) -> None: ...

class SchemaEntries(_message.Message):
    __slots__ = ("entries", "base_version")
    class Entry(_message.Message):
        __slots__ = ("key", "timestamp", "definition", "generation", "missed_by")
        KEY_FIELD_NUMBER: _ClassVar[int]
        TIMESTAMP_FIELD_NUMBER: _ClassVar[int]
        DEFINITION_FIELD_NUMBER: _ClassVar[int]
        GENERATION_FIELD_NUMBER: _ClassVar[int]
        MISSED_BY_FIELD_NUMBER: _ClassVar[int]
        key: str
        timestamp: int
        definition: bytes
        generation: int
        missed_by: int
        def __init__(self, key: _Optional[str] = ..., timestamp: _Optional[int] = ..., definition: _Optional[bytes] = ..., generation: _Optional[int] = ..., missed_by: _Optional[int] = ...) -> None: ...
    ENTRIES_FIELD_NUMBER: _ClassVar[int]
    BASE_VERSION_FIELD_NUMBER: _ClassVar[int]
    entries: _containers.RepeatedCompositeFieldContainer[SchemaEntries.Entry]
    base_version: bytes
    def __init__(self, entries: _Optional[_Iterable[_Union[SchemaEntries.Entry, _Mapping]]] = ..., base_version: _Optional[bytes] = ...) -> None: ...

class Bookmark(_message.Message):
    __slots__ = ("range", "resume")
    RANGE_FIELD_NUMBER: _ClassVar[int]
    RESUME_FIELD_NUMBER: _ClassVar[int]
    range: int
    resume: bytes
    def __init__(self, range: _Optional[int] = ..., resume: _Optional[bytes] = ...) -> None: ...

class Scan(_message.Message):
    __slots__ = ("table_id", "ranges", "now", "start", "repair_session")
    TABLE_ID_FIELD_NUMBER: _ClassVar[int]
    RANGES_FIELD_NUMBER: _ClassVar[int]
    NOW_FIELD_NUMBER: _ClassVar[int]
    START_FIELD_NUMBER: _ClassVar[int]
    REPAIR_SESSION_FIELD_NUMBER: _ClassVar[int]
    table_id: bytes
    ranges: _containers.RepeatedCompositeFieldContainer[TokenRange]
    now: int
    start: Bookmark
    repair_session: bytes
    def __init__(self, table_id: _Optional[bytes] = ..., ranges: _Optional[_Iterable[_Union[TokenRange, _Mapping]]] = ..., now: _Optional[int] = ..., start: _Optional[_Union[Bookmark, _Mapping]] = ..., repair_session: _Optional[bytes] = ...) -> None: ...

class Stream(_message.Message):
    __slots__ = ("id", "table_id", "ranges", "repair_session", "source", "sstables", "keeps_levels", "is_for_repair", "size")
    ID_FIELD_NUMBER: _ClassVar[int]
    TABLE_ID_FIELD_NUMBER: _ClassVar[int]
    RANGES_FIELD_NUMBER: _ClassVar[int]
    REPAIR_SESSION_FIELD_NUMBER: _ClassVar[int]
    SOURCE_FIELD_NUMBER: _ClassVar[int]
    SSTABLES_FIELD_NUMBER: _ClassVar[int]
    KEEPS_LEVELS_FIELD_NUMBER: _ClassVar[int]
    IS_FOR_REPAIR_FIELD_NUMBER: _ClassVar[int]
    SIZE_FIELD_NUMBER: _ClassVar[int]
    id: bytes
    table_id: bytes
    ranges: _containers.RepeatedCompositeFieldContainer[TokenRange]
    repair_session: bytes
    source: str
    sstables: int
    keeps_levels: bool
    is_for_repair: bool
    size: int
    def __init__(self, id: _Optional[bytes] = ..., table_id: _Optional[bytes] = ..., ranges: _Optional[_Iterable[_Union[TokenRange, _Mapping]]] = ..., repair_session: _Optional[bytes] = ..., source: _Optional[str] = ..., sstables: _Optional[int] = ..., keeps_levels: _Optional[bool] = ..., is_for_repair: _Optional[bool] = ..., size: _Optional[int] = ...) -> None: ...

class Fetch(_message.Message):
    __slots__ = ("stream_id", "table_id", "sstable", "start")
    STREAM_ID_FIELD_NUMBER: _ClassVar[int]
    TABLE_ID_FIELD_NUMBER: _ClassVar[int]
    SSTABLE_FIELD_NUMBER: _ClassVar[int]
    START_FIELD_NUMBER: _ClassVar[int]
    stream_id: bytes
    table_id: bytes
    sstable: int
    start: Bookmark
    def __init__(self, stream_id: _Optional[bytes] = ..., table_id: _Optional[bytes] = ..., sstable: _Optional[int] = ..., start: _Optional[_Union[Bookmark, _Mapping]] = ...) -> None: ...

class RepairStep(_message.Message):
    __slots__ = ("session", "step", "table_ids", "ranges", "repaired_at", "participants")
    class Step(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
        __slots__ = ()
        PREPARE: _ClassVar[RepairStep.Step]
        PROMISE: _ClassVar[RepairStep.Step]
        FINALIZE: _ClassVar[RepairStep.Step]
        FAIL: _ClassVar[RepairStep.Step]
        STATUS: _ClassVar[RepairStep.Step]
    PREPARE: RepairStep.Step
    PROMISE: RepairStep.Step
    FINALIZE: RepairStep.Step
    FAIL: RepairStep.Step
    STATUS: RepairStep.Step
    SESSION_FIELD_NUMBER: _ClassVar[int]
    STEP_FIELD_NUMBER: _ClassVar[int]
    TABLE_IDS_FIELD_NUMBER: _ClassVar[int]
    RANGES_FIELD_NUMBER: _ClassVar[int]
    REPAIRED_AT_FIELD_NUMBER: _ClassVar[int]
    PARTICIPANTS_FIELD_NUMBER: _ClassVar[int]
    session: bytes
    step: RepairStep.Step
    table_ids: _containers.RepeatedScalarFieldContainer[bytes]
    ranges: _containers.RepeatedCompositeFieldContainer[TokenRange]
    repaired_at: int
    participants: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, session: _Optional[bytes] = ..., step: _Optional[_Union[RepairStep.Step, str]] = ..., table_ids: _Optional[_Iterable[bytes]] = ..., ranges: _Optional[_Iterable[_Union[TokenRange, _Mapping]]] = ..., repaired_at: _Optional[int] = ..., participants: _Optional[_Iterable[str]] = ...) -> None: ...

class JobState(_message.Message):
    __slots__ = ("ended", "error", "sstables", "partitions", "size", "session_state", "done", "total", "orphaned", "failed", "holds_history")
    ENDED_FIELD_NUMBER: _ClassVar[int]
    ERROR_FIELD_NUMBER: _ClassVar[int]
    SSTABLES_FIELD_NUMBER: _ClassVar[int]
    PARTITIONS_FIELD_NUMBER: _ClassVar[int]
    SIZE_FIELD_NUMBER: _ClassVar[int]
    SESSION_STATE_FIELD_NUMBER: _ClassVar[int]
    DONE_FIELD_NUMBER: _ClassVar[int]
    TOTAL_FIELD_NUMBER: _ClassVar[int]
    ORPHANED_FIELD_NUMBER: _ClassVar[int]
    FAILED_FIELD_NUMBER: _ClassVar[int]
    HOLDS_HISTORY_FIELD_NUMBER: _ClassVar[int]
    ended: bool
    error: str
    sstables: int
    partitions: int
    size: int
    session_state: str
    done: int
    total: int
    orphaned: int
    failed: int
    holds_history: bool
    def __init__(self, ended: _Optional[bool] = ..., error: _Optional[str] = ..., sstables: _Optional[int] = ..., partitions: _Optional[int] = ..., size: _Optional[int] = ..., session_state: _Optional[str] = ..., done: _Optional[int] = ..., total: _Optional[int] = ..., orphaned: _Optional[int] = ..., failed: _Optional[int] = ..., holds_history: _Optional[bool] = ...) -> None: ...

class Chunk(_message.Message):
    __slots__ = ("mutations", "next", "is_last", "is_abandoned", "most_partitions", "level", "repaired_at", "pending_repair")
    MUTATIONS_FIELD_NUMBER: _ClassVar[int]
    NEXT_FIELD_NUMBER: _ClassVar[int]
    IS_LAST_FIELD_NUMBER: _ClassVar[int]
    IS_ABANDONED_FIELD_NUMBER: _ClassVar[int]
    MOST_PARTITIONS_FIELD_NUMBER: _ClassVar[int]
    LEVEL_FIELD_NUMBER: _ClassVar[int]
    REPAIRED_AT_FIELD_NUMBER: _ClassVar[int]
    PENDING_REPAIR_FIELD_NUMBER: _ClassVar[int]
    mutations: _containers.RepeatedScalarFieldContainer[bytes]
    next: Bookmark
    is_last: bool
    is_abandoned: bool
    most_partitions: int
    level: int
    repaired_at: int
    pending_repair: bytes
    def __init__(self, mutations: _Optional[_Iterable[bytes]] = ..., next: _Optional[_Union[Bookmark, _Mapping]] = ..., is_last: _Optional[bool] = ..., is_abandoned: _Optional[bool] = ..., most_partitions: _Optional[int] = ..., level: _Optional[int] = ..., repaired_at: _Optional[int] = ..., pending_repair: _Optional[bytes] = ...) -> None: ...

class Leaves(_message.Message):
    __slots__ = ("digests", "next")
    class DigestsEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: int
        value: int
        def __init__(self, key: _Optional[int] = ..., value: _Optional[int] = ...) -> None: ...
    DIGESTS_FIELD_NUMBER: _ClassVar[int]
    NEXT_FIELD_NUMBER: _ClassVar[int]
    digests: _containers.ScalarMap[int, int]
    next: Bookmark
    def __init__(self, digests: _Optional[_Mapping[int, int]] = ..., next: _Optional[_Union[Bookmark, _Mapping]] = ...) -> None: ...
