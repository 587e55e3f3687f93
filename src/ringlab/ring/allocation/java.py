"""Two parts of Java's library whose exact behaviour decides which tokens Cassandra allocates."""

from collections.abc import Iterator


def random_doubles(seed: int) -> Iterator[float]:
    """Yields the numbers that `new java.util.Random(seed).nextDouble()` returns, call after call."""
    multiplier, increment, modulus = 0x5DEECE66D, 11, 1 << 48
    state = seed ^ multiplier
    while True:
        first = (state * multiplier + increment) % modulus
        state = (first * multiplier + increment) % modulus
        yield ((first >> 22 << 27) + (state >> 21)) / (1 << 53)


class TokenQueue:
    """A priority queue of tokens, lowest cost first. It breaks ties as Java's PriorityQueue does."""

    def __init__(self) -> None:
        self._heap: list[tuple[float, int]] = []

    def __len__(self) -> int:
        return len(self._heap)

    @property
    def least_cost(self) -> float:
        return self._heap[0][0]

    def push(self, cost: float, token: int) -> None:
        heap, hole = self._heap, len(self._heap)
        heap.append((cost, token))
        while hole and cost < heap[parent := (hole - 1) // 2][0]:
            heap[hole], heap[parent] = heap[parent], heap[hole]
            hole = parent

    def pop(self) -> int:
        heap, hole = self._heap, 0
        heap[0], heap[-1] = heap[-1], heap[0]
        _, token = heap.pop()
        while (child := 2 * hole + 1) < len(heap):
            if child + 1 < len(heap) and heap[child + 1][0] < heap[child][0]:
                child += 1
            if heap[hole][0] <= heap[child][0]:
                break
            heap[hole], heap[child] = heap[child], heap[hole]
            hole = child
        return token
