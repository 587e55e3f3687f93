"""A counter's value: a *shard* for each node that has led an increment, which only that node ever changes.

A shard is a clock and the sum of that node's increments. The higher clock wins, so a shard may be delivered
twice or late, which an increment could not.
"""

from msgspec import msgpack

Shards = dict[bytes, tuple[int, int]]  # By the leader's id: clock and count.

shards_of = msgpack.Decoder(Shards).decode


def total(value: bytes) -> int:
    return wrapped(sum(count for _, count in shards_of(value).values()))


def shard(value: bytes, node_id: bytes) -> tuple[int, int]:
    """The node's clock and count: zeros if it has no shard."""
    return shards_of(value).get(node_id, (0, 0))


def with_shard(node_id: bytes, clock: int, count: int) -> bytes:
    """A value of this one shard."""
    return msgpack.encode({node_id: (clock, wrapped(count))})


def merge_shards(one: bytes, other: bytes) -> bytes:
    shards = shards_of(one)
    for node_id, theirs in shards_of(other).items():
        shards[node_id] = max(theirs, shards.get(node_id, theirs))
    return msgpack.encode(dict(sorted(shards.items())))


def wrapped(count: int) -> int:
    """Counters overflow as 64-bit integers do."""
    return (count + (1 << 63)) % (1 << 64) - (1 << 63)
