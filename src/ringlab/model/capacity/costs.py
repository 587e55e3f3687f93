"""What each piece of a node's work costs. `ringlab calibrate` fits these to a real node."""

from dataclasses import dataclass
from typing import Final

from ringlab.model.capacity.hardware import Time

DELAYS: Final = ("hand_off", "busy_hand_off")


@dataclass(frozen=True)
class Costs:
    """All but the two delays are time on one core. The defaults are what `make bench-capacity` fitted."""

    source: str = "built in"
    """Where the costs come from. Reports quote it."""
    request: Time = 8.92e-6
    """Coordinating a client's request."""
    hand_off: Time = 148e-6
    """What a client's request spends passing from thread to thread. It takes up no core."""
    busy_hand_off: Time = 501e-6
    """What that delay grows by, in proportion, as the coordinator's cores become fully busy."""
    message: Time = 118e-6
    """Asking another node and hearing its reply, or hearing a request and replying to it."""
    write: Time = 5.18e-6
    """Applying a partition's update as a replica."""
    written_row: Time = 1.51e-6
    """Each row of that update."""
    written_kib: Time = 6.52e-6
    """Each KiB of that update."""
    counter: Time = 98.3e-6
    """Leading a counter write, beyond its read and its write."""
    paxos: Time = 53.2e-6
    """Each prepare, proposal or commit that a replica answers, beyond its writes."""
    read: Time = 5.94e-6
    """Reading as a replica."""
    read_row: Time = 1.22e-6
    """Each live row that the read examines."""
    tombstone: Time = 0.571e-6
    """Each tombstone that it passes."""
    sstable: Time = 14.5e-6
    """Each SSTable that it touches."""
    sent_kib: Time = 2.38e-6
    """Each KiB of rows that is sent to a coordinator or to a client."""
    merged_row: Time = 1.35e-6
    """Each row that a flush, a compaction, a repair or a stream goes through."""
