"""The events in which nodes report what they do: one class for each kind.

A node calls `host.emit(HintStored(target, trace))`. Query tracing, experiments, their reports and the web
page all read this one stream. Each class carries its own wording for those readers, so a new event needs only
a class here and the call that emits it.
"""

from collections.abc import Callable
from typing import Any, ClassVar, Final

from msgspec import UNSET, Struct, UnsetType

# A trace number ties together the messages and events of one request. A request whose client asked for query
# tracing gets a number from this one up, and any other request gets a lower one.
FIRST_TRACED: Final = 1 << 63


class Event(Struct, kw_only=True, gc=False, tag_field="kind"):
    """Something that a node did. `Host.emit` fills in the time and the node.

    The wordings are templates over the event's fields. A reader leaves out an event that has none for it.
    """

    time_us: int = 0  # The true time, whatever the node's clock says.
    node: str = ""

    # An event that serves a client's request overrides this with a field: the request's trace number.
    trace = 0
    # For query tracing: the stage in which Cassandra would do this, and a sentence.
    activity: ClassVar[tuple[str, str] | None] = None
    # For a report's diagram: a few words beside the node.
    note: ClassVar[str | None] = None
    # For the web page's diagram: the name of the step, and a few words beside the node.
    step: ClassVar[tuple[str, str] | None] = None

    @property
    def kind(self) -> str:
        return str(self.__struct_config__.tag)

    @property
    def details(self) -> dict[str, Any]:
        """The fields of this kind of event, by name."""
        names = self.__struct_fields__
        return {
            name: value
            for name in names
            if name not in Event.__struct_fields__ and (value := getattr(self, name)) is not UNSET
        }

    def __str__(self) -> str:
        details = "".join(f" {name}={value}" for name, value in self.details.items())
        return f"{self.node} {self.kind}{details}"


class MessageSent(Event, tag="sent"):
    """A node sent a message to another. A reply has the `id` of its request."""

    to: str
    message: str  # The kind of message, as a link fault names it.
    verb: str
    id: int
    trace: int
    size: int
    faults: list[int] | UnsetType = UNSET  # The numbers of the link faults that act on it, if any do.
    activity = "Messaging", "Sending {message} to {to}, {size} bytes"


class MessageReceived(Event, tag="received"):
    """A message arrived. Only messages with a trace number are reported."""

    source: str
    message: str
    id: int
    trace: int
    activity = "Messaging", "Received {message} from {source}"


class MessageDropped(Event, tag="dropped", kw_only=True):
    """A fault dropped a message. It has an `id` between nodes, and a `source` on a client's link."""

    source: str | UnsetType = UNSET
    to: str
    message: str | None
    id: int | UnsetType = UNSET
    trace: int
    activity = "Messaging", "A fault dropped {message} on its way to {to}"


class MessageExpired(Event, tag="expired"):
    """A request looked older than its timeout when it arrived, so it was ignored."""

    source: str
    message: str
    id: int
    trace: int
    activity = "Messaging", "Ignored {message} from {source}, which outwaited its timeout"
    note = "too late: drops it"


class MarkedUp(Event, tag="marked_up"):
    """Gossip found that a peer is alive."""

    peer: str


class MarkedDown(Event, tag="marked_down"):
    """The failure detector convicted a peer, or the peer announced its shutdown."""

    peer: str


class WriteCoordinated(Event, tag="coordinated"):
    """A coordinator is sending an update of one partition to its replicas."""

    trace: int
    key: str  # The partition key, in hexadecimal, as in every event.
    timestamp: int | None
    replicas: tuple[str, ...]
    activity = "Coordinator", "Writing to replicas {replicas}"


class RelayChosen(Event, tag="relay_chosen"):
    """A coordinator is sending a write to one replica of another datacenter, which is to forward it."""

    trace: int
    relay: str
    replicas: list[str]
    activity = "Coordinator", "Writing to {replicas} through {relay}"


class WriteStored(Event, tag="stored"):
    """Storage put an update into a memtable. Storage does not know which request it came from."""

    key: str
    timestamps: list[int]


class WriteApplied(Event, tag="applied"):
    """A replica stored a write. This is reported only to a query that asked for tracing."""

    trace: int
    activity = "Mutation", "Appended to the commit log and the memtable"


class ReplicaFailed(Event, tag="failed"):
    """A replica answered a request with a failure."""

    trace: int
    error: str
    activity = "Replica", "Failed: {error}"
    note = "could not store it"
    step = "fails", "error"


class ReadServed(Event, tag="served"):
    """A replica read its own copy. `timestamp` is the newest that it found."""

    trace: int
    rows: int
    timestamp: int | None
    activity = "Read", "Read {rows} live row(s)"


class ReadSpeculated(Event, tag="speculated"):
    """A coordinator asked one more replica, as a speculative retry."""

    trace: int
    replica: str
    activity = "Coordinator", "A replica is slow or has failed, so asking {replica} too"
    note = "tries {replica} too"
    step = "speculates", "asks {replica}"


class DigestMismatch(Event, tag="digest_mismatch"):
    """The replicas' answers to a read differ."""

    trace: int
    replicas: list[str]
    activity = "Coordinator", "Digest mismatch among {replicas}, so asking each for its data"
    note = "answers differ"
    step = "answers differ", "mismatch"


class ReadRepaired(Event, tag="read_repaired"):
    """A coordinator is sending a replica the data that a read found it to lack."""

    trace: int
    replica: str
    key: str
    activity = "ReadRepair", "Repairing {replica} with what it lacked"
    note = "repairs {replica}"
    step = "repairs", "{replica}"


class ShortRead(Event, tag="short_read"):
    """Merging the replicas' answers left too few live rows, so the coordinator asks for more."""

    missing: int


class FilterProtected(Event, tag="filter_protected"):
    """Replica filtering protection is reading rows again by key."""

    trace: int
    rows: int
    activity = "Coordinator", "Reading {rows} row(s) by key, as only some replicas matched them"


class RangeAggregated(Event, tag="folded"):
    """A replica computed the partial aggregates of its share of a query."""

    trace: int
    groups: int
    activity = "Read", "Aggregated a range into {groups} group(s)"


class HintStored(Event, tag="hint_stored"):
    """A node stored a hint for a replica that missed a write."""

    target: str
    trace: int
    activity = "Hints", "Stored a hint for {target}"
    note = "keeps hint for {target}"
    step = "keeps a hint", "for {target}"


class HintSkipped(Event, tag="hint_skipped"):
    """A replica missed a write, and the coordinator stored no hint for it."""

    target: str
    reason: str
    trace: int
    activity = "Hints", "Stored no hint for {target}: {reason}"
    note = "no hint for {target}"
    step = "keeps no hint", "for {target}"


class HintExpired(Event, tag="hint_expired"):
    """A hint was discarded because it is too old, or its table was dropped."""

    target: str
    trace: int
    activity = "Hints", "The hint for {target} expired"
    note = "hint for {target} expired"
    step = "hint expires", "for {target}"


class HintsDelivered(Event, tag="hints_delivered"):
    """A node finished with one file of hints: it delivered `count` of the `stored` that the file held."""

    target: str
    count: int
    stored: int


class CounterLed(Event, tag="counter_led"):
    """The leader of a counter write added the increment to its own shard."""

    trace: int
    key: str
    activity = "CounterMutation", "Added to this node's shard, as the counter's leader"
    note = "adds it to its shard"


class CounterUnconfirmed(Event, tag="counter_unconfirmed"):
    """A counter's leader reported success to the coordinator, although too few replicas had acknowledged."""

    trace: int
    key: str
    activity = "CounterMutation", "Reporting success, although too few replicas have acknowledged"
    note = "reports success without enough acks"


class BatchLogged(Event, tag="batch_logged"):
    """A node put a batch into its batchlog."""

    trace: int
    mutations: int
    activity = "Batchlog", "Logged a batch of {mutations} mutation(s)"


class BatchRemoved(Event, tag="batch_removed"):
    """The coordinator finished a batch, so this node removed it from its batchlog."""

    trace: int
    activity = "Batchlog", "Removed the batch from the log"


class BatchReplayed(Event, tag="batch_replayed"):
    """The coordinator did not finish a batch in time, so this node is sending it from its batchlog."""

    trace: int
    mutations: int
    activity = "Batchlog", "Replaying a logged batch of {mutations} mutation(s)"


class PaxosEvent(Event):
    """The fields that all steps of a Paxos round share."""

    trace: int
    key: str
    ballot: int


class PaxosPromised(PaxosEvent, tag="paxos_promised"):
    """An acceptor promised to refuse all earlier ballots."""

    activity = "Paxos", "Promised ballot {ballot}"
    note = "promises"


class PaxosAccepted(PaxosEvent, tag="paxos_accepted"):
    """An acceptor accepted a proposal."""

    activity = "Paxos", "Accepted the proposal of ballot {ballot}"
    note = "accepts"


class PaxosRefused(PaxosEvent, tag="paxos_refused"):
    """An acceptor refused to promise or to accept."""

    activity = "Paxos", "Refused ballot {ballot}, having promised a later one"
    note = "refuses"
    step = "refuses ballot", "too old"


class PaxosCommitted(PaxosEvent, tag="paxos_committed"):
    """An acceptor applied a proposal that a quorum had accepted."""

    activity = "Paxos", "Committed ballot {ballot}"


class PaxosContended(PaxosEvent, tag="paxos_contended"):
    """A proposer lost to a later ballot, and will try again after a pause."""

    activity = "Paxos", "Ballot {ballot} lost to another, so backing off"
    step = "contends", "retries"


class PaxosRepaired(PaxosEvent, tag="paxos_repaired"):
    """A proposer finished a proposal that another had left in progress."""

    activity = "Paxos", "Finished the proposal that ballot {ballot} left in progress"
    note = "finishes an earlier cas"


class ChunkStreamed(Event, tag="streamed"):
    """Some partitions were copied from one node to another, for a repair or a change of topology."""

    source: str
    target: str
    partitions: int


class MemtableFlushed(Event, tag="flushed"):
    """A memtable was written out as an SSTable."""

    table: str
    partitions: int
    bytes: int


class TableCompacted(Event, tag="compacted"):
    """`inputs` SSTables were merged. `partitions` and `bytes` measure the result."""

    table: str
    partitions: int
    bytes: int
    inputs: int


class CorruptionFound(Event, tag="corruption"):
    """Storage found damage in one of its files."""

    file: str
    offset: int


class FailurePolicyActed(Event, tag="failure_policy"):
    """An error of the disk made the node stop its services or its commit log, or exit."""

    setting: str
    policy: str


# Every class above that has a tag, by that tag.
KINDS: Final[dict[str, type[Event]]] = {
    str(each.__struct_config__.tag): each
    for each in list(globals().values())
    if isinstance(each, type) and issubclass(each, Event) and each not in (Event, PaxosEvent)
}


class SavedEvent(Struct, gc=False):
    """An event in the shape that it has in files and between processes, with its fields under `details`."""

    time_us: int
    node: str
    kind: str
    details: dict[str, Any]

    @classmethod
    def of(cls, event: Event) -> "SavedEvent":
        return cls(event.time_us, event.node, event.kind, event.details)

    def restore(self) -> Event:
        return KINDS[self.kind](time_us=self.time_us, node=self.node, **self.details)


Listener = Callable[[Event], None]


def is_gossip(event: Event) -> bool:
    """Whether the event is about one of gossip's messages. Gossip never stops, so most readers skip these."""
    return getattr(event, "message", None) == "gossip"


def listener_to(keep: Listener, gossip: bool) -> Listener:
    """Returns `keep`, behind a filter that removes gossip's messages unless they are wanted."""
    return keep if gossip else lambda event: None if is_gossip(event) else keep(event)
