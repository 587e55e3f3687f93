"""A simulated machine, and the links between machines. `config.capacity` reads them by their annotations."""

from dataclasses import dataclass
from typing import Annotated, Final

from ringlab.model.settings import MIB, Between

GIB: Final = 1 << 30
GIGABIT: Final = 125e6  # In bytes.

Time = Annotated[float, "time"]  # In seconds.
Bandwidth = Annotated[float, "bandwidth"]  # In bytes a second.


@dataclass(frozen=True)
class Hardware:
    """One node's machine and Java process. The defaults are the preset `medium`."""

    cores: Annotated[int, Between(1, 512)] = 4
    """The cores that all of the node's work shares."""
    heap: Annotated[int, "size", Between("1MiB", "1024GiB")] = 8 * GIB
    """Half of it can hold waiting requests. Pauses grow as that half fills."""
    disk_bandwidth: Bandwidth = 500.0 * MIB
    """What the disk reads and writes together."""
    disk_iops: Annotated[int, Between(1, 100_000_000)] = 20_000
    """The separate reads that the disk can do in a second."""
    disk_latency: Time = 0.000_2
    """What one read or one sync takes on an idle disk."""
    cache_hits: Annotated[float, "share"] = 0.9
    """The share of reads of an SSTable that a warm page cache spares the disk."""
    network_bandwidth: Bandwidth = 10 * GIGABIT
    """What the node's link carries, in each direction."""
    gc_interval: Time = 2.0
    """The time between collections of garbage when every core is busy. A node at half load takes twice it."""
    gc_pause: Time = 0.02
    """What a collection takes when no request waits."""
    full_gc_pause: Time = 20.0
    """What it takes when the heap is full."""
    start_time: Time = 10.0
    """From the start of the process until it opens its ports."""
    warm_up: Time = 30.0
    """How long it is then cold. At first its work costs three times as much, and its cache is empty."""


DEFAULT_PRESET: Final = "medium"
PRESETS: Final = {
    "small": Hardware(
        cores=2,
        heap=2 * GIB,
        disk_bandwidth=125.0 * MIB,
        disk_iops=3_000,
        disk_latency=0.001,
        network_bandwidth=GIGABIT,
    ),
    DEFAULT_PRESET: Hardware(),
    "large": Hardware(
        cores=16,
        heap=31 * GIB,
        disk_bandwidth=2048.0 * MIB,
        disk_iops=400_000,
        disk_latency=0.000_1,
        network_bandwidth=25 * GIGABIT,
    ),
    "spinning": Hardware(
        disk_bandwidth=150.0 * MIB, disk_iops=150, disk_latency=0.008, network_bandwidth=GIGABIT
    ),
}


@dataclass(frozen=True)
class Link:
    """What lies between two racks or two datacenters."""

    latency: Time = 0.0
    """What it adds to each message, one way."""
    bandwidth: Bandwidth = 0.0
    """What it carries in each direction, for all their nodes together. By default it has no limit."""
