"""What each piece of a node's work costs. `ringlab calibrate` fits these to a real node."""

from dataclasses import dataclass

from ringlab.model.capacity.hardware import Time


@dataclass(frozen=True)
class Costs:
    """Each cost but `hand_off` is time on one core."""

    source: str = "built in"
    """Where the costs come from. Reports quote it."""
    request: Time = 40e-6
    """Coordinating a client's request."""
    hand_off: Time = 100e-6
    """What a client's request spends passing from thread to thread. It takes up no core."""
    message: Time = 15e-6
    """Asking another node and hearing its reply, or hearing a request and replying to it."""
    write: Time = 15e-6
    """Applying a partition's update as a replica."""
    written_row: Time = 3e-6
    """Each row of that update."""
    written_kib: Time = 1e-6
    """Each KiB of that update."""
    read: Time = 20e-6
    """Reading as a replica."""
    read_row: Time = 1e-6
    """Each live row that the read examines."""
    tombstone: Time = 0.5e-6
    """Each tombstone that it passes."""
    sstable: Time = 15e-6
    """Each SSTable that it touches."""
    sent_kib: Time = 1e-6
    """Each KiB of rows that is sent to a coordinator or to a client."""
    merged_row: Time = 3e-6
    """Each row that a flush, a compaction, a repair or a stream goes through."""
