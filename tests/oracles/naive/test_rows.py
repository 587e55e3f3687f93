"""Whenever the replicas read overlap the replicas written, a cluster answers as one naive table does."""

from dataclasses import replace
from random import Random

import pytest

from tests.oracles.naive.rows import NaiveTable, random_query
from tests.support.simulated import LEVELS, launch, running, without

PAGE_SIZES = [1, 2, 7, 5_000, 0]


def run_scenario(seed):
    """Returns the events of the run."""
    random = Random(seed)
    factor = random.choice([1, 2, 3, 3, 3, 3])
    written = random.randint(1, min(factor, 2))
    read = factor - written + 1
    model = NaiveTable(descending=(random.random() < 0.5, random.random() < 0.5))
    options = (
        f" AND read_repair = '{random.choice(['BLOCKING', 'NONE'])}'"
        f" AND speculative_retry = '{random.choice(['99p', '10ms', 'ALWAYS'])}'"
    )
    settings = {
        "dynamic_snitch": random.random() < 0.5,
        "memtable_heap_space": random.choice(["8KiB", "1MiB"]),
    }
    cluster = launch(
        factor, model.definition + options, settings, nodes=random.randint(3, 6), num_tokens=4, seed=seed
    )
    indexed = random.choice([[], ["a"], ["a", "b", "c2"]])
    for column in indexed:
        cluster.execute(f"CREATE INDEX ON t ({column})")

    def some_away(count, ways):
        return without(cluster, *random.sample(cluster.nodes, count), how=random.choice(ways))

    def write():
        cql = model.write(random, int(cluster.time))
        cluster.execute(cql, node=random.choice(running(cluster)), consistency=LEVELS[written])

    def check():
        query, started = random_query(random, indexed), int(cluster.time)
        page_size = 0 if query.sorts_across_partitions else random.choice(PAGE_SIZES)
        how = {"node": random.choice(running(cluster)), "page_size": page_size}
        rows = cluster.execute(model.cql(query), consistency=LEVELS[read], **how)
        expected = model.answer(query, started)
        if query.depth is None and {"a", "b"} <= {name for name, _, _ in query.conditions}:
            # Each replica applies the whole filter, so a row may match on none of them.
            matching = model.answer(replace(query, limit=None, partition_limit=None), started)
            assert started != int(cluster.time) or all(row in matching for row in rows), f"seed {seed}"
        elif started == int(cluster.time) or expected == model.answer(query, int(cluster.time)):
            assert rows == expected, f"seed {seed}: {model.cql(query)} with {how}"

    with cluster, cluster.events() as events:
        for _ in range(3):
            for _ in range(3):
                with some_away(factor - written, ["stop", "kill"]):
                    for _ in range(25):
                        write()
            cluster.sleep(random.choice([0, 0, 12]))
            # A scan does not speculate, so it would wait for a killed node.
            with some_away(random.randint(0, factor - read), ["stop"]):
                for _ in range(25):
                    check()
    return events


@pytest.mark.parametrize("first_seed", [0, 10])
def test_queries_agree_with_the_model(first_seed):
    kinds = {event.kind for seed in range(first_seed, first_seed + 10) for event in run_scenario(seed)}
    assert kinds >= {
        "digest_mismatch",
        "filter_protected",
        "read_repaired",
        "short_read",
        "folded",
        "flushed",
    }
