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
    request: Time = 12.3e-6
    """Coordinating a client's request."""
    hand_off: Time = 276e-6
    """What a client's request spends passing from thread to thread. It takes up no core."""
    busy_hand_off: Time = 0e-6
    """What that delay grows by, in proportion, as the coordinator's cores become fully busy."""
    message: Time = 133e-6
    """Asking another node and hearing its reply, or hearing a request and replying to it."""
    write: Time = 6.53e-6
    """Applying a partition's update as a replica."""
    written_row: Time = 1.75e-6
    """Each row of that update."""
    written_kib: Time = 11.6e-6
    """Each KiB of that update."""
    counter: Time = 133e-6
    """Leading a counter write, beyond its read and its write."""
    paxos: Time = 70.3e-6
    """Each prepare, proposal or commit that a replica answers, beyond its writes."""
    read: Time = 6.73e-6
    """Reading as a replica."""
    read_row: Time = 1.74e-6
    """Each live row that the read examines."""
    tombstone: Time = 0.709e-6
    """Each tombstone that it passes."""
    sstable: Time = 18.1e-6
    """Each SSTable that it touches."""
    sent_kib: Time = 3.36e-6
    """Each KiB of rows that is sent to a coordinator or to a client."""
    merged_row: Time = 1.77e-6
    """Each row that a flush, a compaction, a repair or a stream goes through."""
