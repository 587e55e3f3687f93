from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Nothing(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class Recording(_message.Message):
    __slots__ = ("events",)
    EVENTS_FIELD_NUMBER: _ClassVar[int]
    events: str
    def __init__(self, events: _Optional[str] = ...) -> None: ...

class Document(_message.Message):
    __slots__ = ("json",)
    JSON_FIELD_NUMBER: _ClassVar[int]
    json: bytes
    def __init__(self, json: _Optional[bytes] = ...) -> None: ...

class Tables(_message.Message):
    __slots__ = ("name",)
    NAME_FIELD_NUMBER: _ClassVar[int]
    name: str
    def __init__(self, name: _Optional[str] = ...) -> None: ...

class SwitchRequest(_message.Message):
    __slots__ = ("what", "on", "scope")
    WHAT_FIELD_NUMBER: _ClassVar[int]
    ON_FIELD_NUMBER: _ClassVar[int]
    SCOPE_FIELD_NUMBER: _ClassVar[int]
    what: str
    on: bool
    scope: str
    def __init__(self, what: _Optional[str] = ..., on: _Optional[bool] = ..., scope: _Optional[str] = ...) -> None: ...

class Corruption(_message.Message):
    __slots__ = ("blocks", "file")
    BLOCKS_FIELD_NUMBER: _ClassVar[int]
    FILE_FIELD_NUMBER: _ClassVar[int]
    blocks: int
    file: str
    def __init__(self, blocks: _Optional[int] = ..., file: _Optional[str] = ...) -> None: ...

class RepairRequest(_message.Message):
    __slots__ = ("tables", "primary_only", "incremental")
    TABLES_FIELD_NUMBER: _ClassVar[int]
    PRIMARY_ONLY_FIELD_NUMBER: _ClassVar[int]
    INCREMENTAL_FIELD_NUMBER: _ClassVar[int]
    tables: Tables
    primary_only: bool
    incremental: bool
    def __init__(self, tables: _Optional[_Union[Tables, _Mapping]] = ..., primary_only: _Optional[bool] = ..., incremental: _Optional[bool] = ...) -> None: ...

class Cancelled(_message.Message):
    __slots__ = ("sessions",)
    SESSIONS_FIELD_NUMBER: _ClassVar[int]
    sessions: int
    def __init__(self, sessions: _Optional[int] = ...) -> None: ...

class SnapshotRequest(_message.Message):
    __slots__ = ("tag", "tables")
    TAG_FIELD_NUMBER: _ClassVar[int]
    TABLES_FIELD_NUMBER: _ClassVar[int]
    tag: str
    tables: Tables
    def __init__(self, tag: _Optional[str] = ..., tables: _Optional[_Union[Tables, _Mapping]] = ...) -> None: ...

class Snapshots(_message.Message):
    __slots__ = ("snapshots",)
    class Snapshot(_message.Message):
        __slots__ = ("tag", "table", "sstables", "size", "created_us")
        TAG_FIELD_NUMBER: _ClassVar[int]
        TABLE_FIELD_NUMBER: _ClassVar[int]
        SSTABLES_FIELD_NUMBER: _ClassVar[int]
        SIZE_FIELD_NUMBER: _ClassVar[int]
        CREATED_US_FIELD_NUMBER: _ClassVar[int]
        tag: str
        table: str
        sstables: int
        size: int
        created_us: int
        def __init__(self, tag: _Optional[str] = ..., table: _Optional[str] = ..., sstables: _Optional[int] = ..., size: _Optional[int] = ..., created_us: _Optional[int] = ...) -> None: ...
    SNAPSHOTS_FIELD_NUMBER: _ClassVar[int]
    snapshots: _containers.RepeatedCompositeFieldContainer[Snapshots.Snapshot]
    def __init__(self, snapshots: _Optional[_Iterable[_Union[Snapshots.Snapshot, _Mapping]]] = ...) -> None: ...

class RingRequest(_message.Message):
    __slots__ = ("operation", "force", "token", "datacenter", "node")
    class Operation(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
        __slots__ = ()
        FOLLOW: _ClassVar[RingRequest.Operation]
        JOIN: _ClassVar[RingRequest.Operation]
        RESUME_BOOTSTRAP: _ClassVar[RingRequest.Operation]
        DECOMMISSION: _ClassVar[RingRequest.Operation]
        MOVE: _ClassVar[RingRequest.Operation]
        REBUILD: _ClassVar[RingRequest.Operation]
        REMOVE: _ClassVar[RingRequest.Operation]
    FOLLOW: RingRequest.Operation
    JOIN: RingRequest.Operation
    RESUME_BOOTSTRAP: RingRequest.Operation
    DECOMMISSION: RingRequest.Operation
    MOVE: RingRequest.Operation
    REBUILD: RingRequest.Operation
    REMOVE: RingRequest.Operation
    OPERATION_FIELD_NUMBER: _ClassVar[int]
    FORCE_FIELD_NUMBER: _ClassVar[int]
    TOKEN_FIELD_NUMBER: _ClassVar[int]
    DATACENTER_FIELD_NUMBER: _ClassVar[int]
    NODE_FIELD_NUMBER: _ClassVar[int]
    operation: RingRequest.Operation
    force: bool
    token: int
    datacenter: str
    node: str
    def __init__(self, operation: _Optional[_Union[RingRequest.Operation, str]] = ..., force: _Optional[bool] = ..., token: _Optional[int] = ..., datacenter: _Optional[str] = ..., node: _Optional[str] = ...) -> None: ...

class Progress(_message.Message):
    __slots__ = ("done", "total", "partitions", "size", "orphaned", "failed", "skipped", "absent")
    DONE_FIELD_NUMBER: _ClassVar[int]
    TOTAL_FIELD_NUMBER: _ClassVar[int]
    PARTITIONS_FIELD_NUMBER: _ClassVar[int]
    SIZE_FIELD_NUMBER: _ClassVar[int]
    ORPHANED_FIELD_NUMBER: _ClassVar[int]
    FAILED_FIELD_NUMBER: _ClassVar[int]
    SKIPPED_FIELD_NUMBER: _ClassVar[int]
    ABSENT_FIELD_NUMBER: _ClassVar[int]
    done: int
    total: int
    partitions: int
    size: int
    orphaned: int
    failed: int
    skipped: int
    absent: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, done: _Optional[int] = ..., total: _Optional[int] = ..., partitions: _Optional[int] = ..., size: _Optional[int] = ..., orphaned: _Optional[int] = ..., failed: _Optional[int] = ..., skipped: _Optional[int] = ..., absent: _Optional[_Iterable[str]] = ...) -> None: ...

class InspectReply(_message.Message):
    __slots__ = ("partition", "more", "now", "table_id")
    PARTITION_FIELD_NUMBER: _ClassVar[int]
    MORE_FIELD_NUMBER: _ClassVar[int]
    NOW_FIELD_NUMBER: _ClassVar[int]
    TABLE_ID_FIELD_NUMBER: _ClassVar[int]
    partition: bytes
    more: bool
    now: int
    table_id: bytes
    def __init__(self, partition: _Optional[bytes] = ..., more: _Optional[bool] = ..., now: _Optional[int] = ..., table_id: _Optional[bytes] = ...) -> None: ...

class SchemaReply(_message.Message):
    __slots__ = ("entries",)
    ENTRIES_FIELD_NUMBER: _ClassVar[int]
    entries: bytes
    def __init__(self, entries: _Optional[bytes] = ...) -> None: ...

class StatusRequest(_message.Message):
    __slots__ = ("keyspace",)
    KEYSPACE_FIELD_NUMBER: _ClassVar[int]
    keyspace: str
    def __init__(self, keyspace: _Optional[str] = ...) -> None: ...

class StatusReply(_message.Message):
    __slots__ = ("nodes", "ring")
    class Node(_message.Message):
        __slots__ = ("name", "up", "owns")
        NAME_FIELD_NUMBER: _ClassVar[int]
        UP_FIELD_NUMBER: _ClassVar[int]
        OWNS_FIELD_NUMBER: _ClassVar[int]
        name: str
        up: bool
        owns: float
        def __init__(self, name: _Optional[str] = ..., up: _Optional[bool] = ..., owns: _Optional[float] = ...) -> None: ...
    NODES_FIELD_NUMBER: _ClassVar[int]
    RING_FIELD_NUMBER: _ClassVar[int]
    nodes: _containers.RepeatedCompositeFieldContainer[StatusReply.Node]
    ring: bytes
    def __init__(self, nodes: _Optional[_Iterable[_Union[StatusReply.Node, _Mapping]]] = ..., ring: _Optional[bytes] = ...) -> None: ...

class LoadReply(_message.Message):
    __slots__ = ("size", "sstables", "hints", "batches", "recovering_connections")
    SIZE_FIELD_NUMBER: _ClassVar[int]
    SSTABLES_FIELD_NUMBER: _ClassVar[int]
    HINTS_FIELD_NUMBER: _ClassVar[int]
    BATCHES_FIELD_NUMBER: _ClassVar[int]
    RECOVERING_CONNECTIONS_FIELD_NUMBER: _ClassVar[int]
    size: int
    sstables: int
    hints: int
    batches: int
    recovering_connections: int
    def __init__(self, size: _Optional[int] = ..., sstables: _Optional[int] = ..., hints: _Optional[int] = ..., batches: _Optional[int] = ..., recovering_connections: _Optional[int] = ...) -> None: ...

class MetricsReply(_message.Message):
    __slots__ = ("latency_bounds", "requests", "tables", "figures")
    class Requests(_message.Message):
        __slots__ = ("buckets", "seconds", "errors")
        class ErrorsEntry(_message.Message):
            __slots__ = ("key", "value")
            KEY_FIELD_NUMBER: _ClassVar[int]
            VALUE_FIELD_NUMBER: _ClassVar[int]
            key: str
            value: int
            def __init__(self, key: _Optional[str] = ..., value: _Optional[int] = ...) -> None: ...
        BUCKETS_FIELD_NUMBER: _ClassVar[int]
        SECONDS_FIELD_NUMBER: _ClassVar[int]
        ERRORS_FIELD_NUMBER: _ClassVar[int]
        buckets: _containers.RepeatedScalarFieldContainer[int]
        seconds: float
        errors: _containers.ScalarMap[str, int]
        def __init__(self, buckets: _Optional[_Iterable[int]] = ..., seconds: _Optional[float] = ..., errors: _Optional[_Mapping[str, int]] = ...) -> None: ...
    class Table(_message.Message):
        __slots__ = ("keyspace", "name", "figures")
        class FiguresEntry(_message.Message):
            __slots__ = ("key", "value")
            KEY_FIELD_NUMBER: _ClassVar[int]
            VALUE_FIELD_NUMBER: _ClassVar[int]
            key: str
            value: float
            def __init__(self, key: _Optional[str] = ..., value: _Optional[float] = ...) -> None: ...
        KEYSPACE_FIELD_NUMBER: _ClassVar[int]
        NAME_FIELD_NUMBER: _ClassVar[int]
        FIGURES_FIELD_NUMBER: _ClassVar[int]
        keyspace: str
        name: str
        figures: _containers.ScalarMap[str, float]
        def __init__(self, keyspace: _Optional[str] = ..., name: _Optional[str] = ..., figures: _Optional[_Mapping[str, float]] = ...) -> None: ...
    class RequestsEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: MetricsReply.Requests
        def __init__(self, key: _Optional[str] = ..., value: _Optional[_Union[MetricsReply.Requests, _Mapping]] = ...) -> None: ...
    class FiguresEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: float
        def __init__(self, key: _Optional[str] = ..., value: _Optional[float] = ...) -> None: ...
    LATENCY_BOUNDS_FIELD_NUMBER: _ClassVar[int]
    REQUESTS_FIELD_NUMBER: _ClassVar[int]
    TABLES_FIELD_NUMBER: _ClassVar[int]
    FIGURES_FIELD_NUMBER: _ClassVar[int]
    latency_bounds: _containers.RepeatedScalarFieldContainer[float]
    requests: _containers.MessageMap[str, MetricsReply.Requests]
    tables: _containers.RepeatedCompositeFieldContainer[MetricsReply.Table]
    figures: _containers.ScalarMap[str, float]
    def __init__(self, latency_bounds: _Optional[_Iterable[float]] = ..., requests: _Optional[_Mapping[str, MetricsReply.Requests]] = ..., tables: _Optional[_Iterable[_Union[MetricsReply.Table, _Mapping]]] = ..., figures: _Optional[_Mapping[str, float]] = ...) -> None: ...

class LocateRequest(_message.Message):
    __slots__ = ("table", "key")
    TABLE_FIELD_NUMBER: _ClassVar[int]
    KEY_FIELD_NUMBER: _ClassVar[int]
    table: str
    key: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, table: _Optional[str] = ..., key: _Optional[_Iterable[str]] = ...) -> None: ...

class LocateReply(_message.Message):
    __slots__ = ("token", "replicas")
    TOKEN_FIELD_NUMBER: _ClassVar[int]
    REPLICAS_FIELD_NUMBER: _ClassVar[int]
    token: int
    replicas: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, token: _Optional[int] = ..., replicas: _Optional[_Iterable[str]] = ...) -> None: ...
