from random import Random
from types import SimpleNamespace

import pytest

from ringlab.storage.finding import kept_orders
from ringlab.storage.finding.kept_orders import KeptOrders


class Source:
    def __init__(self, items):
        self.items, self.sorts = items, 0

    @property
    def revision(self):
        return len(self.items)

    def find(self, start):
        self.sorts += 1
        return [item for item in self.items if item >= start]


@pytest.mark.parametrize("budget", [1, 3_000, 20_000, 1 << 20])
def test_lists_are_whole_and_current_within_any_budget(monkeypatch, budget):
    monkeypatch.setattr(kept_orders, "BUDGET", budget)
    random, orders = Random(budget), KeptOrders(lambda: 0)
    sources = [Source([random.randbytes(4) for _ in range(size)]) for size in (0, 5, 100, 300)]
    for _ in range(100):
        source, start = random.choice(sources), random.randbytes(random.randrange(2))
        if random.random() < 0.1:
            source.items.append(random.randbytes(4))
        found = list(orders.items_from(source, "name", start, source.find))
        assert found == sorted(item for item in source.items if item >= start)
        assert 0 <= orders.heap_bytes <= budget


def test_a_list_is_sorted_once_and_dropped_when_idle():
    clock = SimpleNamespace(now=0)
    orders, source = KeptOrders(lambda: clock.now), Source([bytes([n]) for n in range(200)])
    for start in range(200):
        assert next(orders.items_from(source, "old", bytes([start]), source.find)) == bytes([start])
    assert source.sorts == 1
    held, clock.now = orders.heap_bytes, 60
    next(orders.items_from(source, "new", bytes([199]), source.find))
    assert orders.heap_bytes < held / 10
