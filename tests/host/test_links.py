"""What each link fault does to a stream of numbered messages."""

import asyncio
from functools import partial
from random import Random

import msgspec
import pytest

from ringlab.host.faults.kinds import Faults, LinkFault, NetworkPartition, Subject, has_pattern
from ringlab.host.faults.network import Links
from ringlab.sim.loop import VirtualLoop


def fault(**effects):
    return LinkFault(("a",), ("b",), **effects)


class Wire:
    def __init__(self, *faults):
        self.loop = VirtualLoop()
        self.links = Links(self.loop.call_later, Random(1))
        self.arrived = []
        self.apply(*faults)

    def apply(self, *faults):
        self.links.apply(
            Faults({number: each for number, each in enumerate(faults) if each}).conditions_of("a")
        )

    def send(self, numbers, source="a", target="b", kind="mutation", **subject):
        for n in numbers:
            faults = self.links.select(source, target, kind, Subject(**subject))
            self.links.carry(source, target, faults, partial(self.arrive, n))
        return self

    def arrive(self, number, fate):
        if fate != "lost":
            self.arrived.append(number)

    def after(self, seconds):
        self.loop.run(asyncio.sleep(seconds))
        return self.arrived


@pytest.mark.parametrize(
    "delay", ["1s", "1s..9s", "exp(1s)", "normal(1s, 1s)", "pareto(1s, 2)", "50% 0 + 50% 1s"]
)
def test_delay_keeps_order(delay):
    wire = Wire(fault(delay=delay)).send(range(200))
    assert len(wire.after(0.5)) < 200
    assert wire.after(1_000) == list(range(200))


@pytest.mark.parametrize(("effect", "count"), [({"loss": 0.3}, 1_400), ({"duplicate": 0.3}, 2_600)])
def test_shares_of_the_messages(effect, count):
    assert len(Wire(fault(**effect)).send(range(2_000)).arrived) == pytest.approx(count, abs=70)


def test_reordering_swaps_neighbours_and_strands_none():
    assert Wire(fault(reorder=1)).send(range(5)).after(1) == [1, 0, 3, 2, 4]


def test_only_the_named_direction_kinds_and_count_are_touched():
    wire = Wire(fault(loss=1, kinds=("mutation",), next=2))
    wire.send([1], "b", "a").send([2], target="c").send([3], kind="gossip").send([4, 5, 6])
    assert wire.arrived == [1, 2, 3, 6]


@pytest.mark.parametrize(
    "faults",
    [
        [fault(hold=True)],
        [fault(delay="1h..2h")],
        [fault(hold=True, delay="1h", reorder=1)],
        [fault(hold=True), fault(delay="1h")],
        [fault(delay="1h"), fault(hold=True)],
    ],
)
def test_healing_sends_on_what_waits_once_and_in_order(faults):
    wire = Wire(*faults).send(range(5))
    assert wire.after(1) == []
    wire.apply()
    assert wire.after(0.001) == list(range(5))
    assert wire.after(10_000) == list(range(5))


def test_a_partition_loses_what_was_on_its_way():
    wire = Wire(delay := fault(delay="1s")).send([1])
    wire.apply(delay, NetworkPartition((("a",),)))
    assert wire.after(2) == []


def test_a_fault_with_a_trace_touches_and_counts_only_that_request():
    wire = Wire(fault(loss=1, trace=7, next=1))
    assert wire.send([1]).send([2], trace=8).send([3, 4], trace=7).arrived == [1, 2, 4]


@pytest.mark.parametrize(
    ("counts", "arrived"), [({"skip": 2}, [0, 1]), ({"skip": 2, "next": 2}, [0, 1, 4, 5])], ids=str
)
def test_the_first_messages_of_each_link_can_be_skipped(counts, arrived):
    wire = Wire(fault(loss=1, both_ways=True, **counts))
    assert wire.send(range(6)).send(range(6), "b", "a").arrived == arrived * 2


@pytest.mark.parametrize(
    ("aim", "arrived"),
    [
        ({"table": "shop.stock"}, [1, 2, 3]),
        ({"table": "stock"}, [2, 3]),
        ({"table": "stock", "statement": "delete"}, [0, 1, 2, 3, 4]),
        ({"table": "orders", "statement": "delete"}, [0, 1, 2, 3]),
    ],
    ids=str,
)
def test_one_part_of_a_message_must_match_the_table_and_the_statement(aim, arrived):
    wire = Wire(fault(loss=1, **aim))
    for number, table in enumerate(["shop.stock", "depot.stock", "stock.restock"]):
        wire.send([number], parts=((table, ""),))
    wire.send([3]).send([4], parts=(("shop.orders", "DELETE"), ("shop.stock", "UPDATE")))
    assert wire.arrived == arrived


@pytest.mark.parametrize(
    ("pattern", "found"),
    [
        ("update shop.stock set", True),
        ("UPDATE * stock", True),
        ("update * shop.stock", True),
        ("SET count = ?  WHERE", True),
        ("where * set", False),
        ("stock * stock", False),
        ("shop.s.ock", False),
        ("count = 1", False),
    ],
)
def test_statement_patterns(pattern, found):
    assert has_pattern("UPDATE shop.stock\n\tSET count = ? WHERE item = ?", pattern) is found


def test_a_pattern_of_many_stars_does_not_backtrack():
    assert not has_pattern("a" * 100_000, "a*" * 400 + "b")


def test_a_fault_that_was_stored_before_it_could_be_aimed_still_opens():
    stored = '{"active": {"1": {"type": "link", "sources": ["a"], "targets": ["b"], "loss": 1, "next": 1}}}'
    [read] = msgspec.json.decode(stored, type=Faults).active.values()
    assert Wire(read).send([1, 2]).arrived == [2]
