"""The value of a counter. It has one *shard* for each node that has led an increment.

A shard is a clock and the sum of that node's increments, and only that node changes it. In a merge the shard
with the higher clock wins. So a shard may safely arrive twice or late, which an increment could not.
"""

from msgspec import msgpack

Shards = dict[bytes, tuple[int, int]]  # By the leader's id: clock and count.

shards_of = msgpack.Decoder(Shards).decode
_encode = msgpack.Encoder().encode


def total(value: bytes) -> int:
    return wrapped(sum(count for _, count in shards_of(value).values()))


def shard(value: bytes, node_id: bytes) -> tuple[int, int]:
    """Returns the node's clock and count, or zeros if it has no shard."""
    return shards_of(value).get(node_id, (0, 0))


def with_shard(node_id: bytes, clock: int, count: int) -> bytes:
    """Returns a counter value that holds only this shard."""
    return _encode({node_id: (clock, wrapped(count))})


def merge_shards(one: bytes, other: bytes) -> bytes:
    """The shards stay in the order of their ids, so that equal counters have equal bytes."""
    shards = shards_of(one)
    known = len(shards)
    for node_id, theirs in shards_of(other).items():
        if node_id not in shards or theirs > shards[node_id]:
            shards[node_id] = theirs
    return _encode(shards if len(shards) == known else dict(sorted(shards.items())))


def wrapped(count: int) -> int:
    """Wraps a count into 64 bits, because Cassandra's counters overflow in that way."""
    return (count + (1 << 63)) % (1 << 64) - (1 << 63)
