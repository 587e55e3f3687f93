"""Exact figures after known work, in simulation."""

import re
from dataclasses import replace

import pytest

from ringlab import Simulation, errors
from ringlab.cluster.real.prometheus import exposition
from ringlab.util.user_errors import UsageError
from tests.support.metrics import SCHEMA, Scrape, insert, select
from tests.support.paths import ROOT

MANUAL = (ROOT / "docs/metrics.md").read_text(encoding="utf-8")
REQUESTS = "ringlab_client_requests_total"
ERRORS = "ringlab_client_request_errors_total"
DURATION = "ringlab_client_request_duration_seconds"


def shop(**options):
    cluster = Simulation(nodes=3, seed=1, **options)
    for statement in SCHEMA:
        cluster.execute(statement)
    return cluster


@pytest.fixture
def cluster():
    with shop() as cluster:
        yield cluster


def scrape(cluster):
    return Scrape(exposition(cluster.metrics()))


def errors_of(cluster, operation):
    kinds = scrape(cluster)(ERRORS, by="kind", node="n1", operation=operation)
    return {kind: count for kind, count in kinds.items() if count}


def test_a_request_counts_at_its_coordinator_and_its_work_at_each_replica(cluster):
    for key in range(5):
        cluster.execute(insert(key), node="n2", consistency="ALL")
    cluster.execute(
        f"BEGIN UNLOGGED BATCH {insert(5)}; {insert(6)} APPLY BATCH", node="n2", consistency="ALL"
    )
    for key in range(3):
        cluster.execute(select(key), node="n3", consistency="ALL")
    cluster.execute(select(0), node="n3", consistency="ONE")
    cluster.execute("SELECT * FROM system.local", node="n3")

    figures = scrape(cluster)
    assert figures(REQUESTS, operation="write") == {"n1": 0, "n2": 6, "n3": 0}
    assert figures(REQUESTS, operation="read") == {"n1": 0, "n2": 0, "n3": 4}
    assert figures(REQUESTS, operation="other") == {"n1": 2, "n2": 0, "n3": 1}
    assert figures("ringlab_replica_writes_total") == {"n1": 7, "n2": 7, "n3": 7}
    assert figures("ringlab_replica_reads_total") == {"n1": 3, "n2": 3, "n3": 4}
    assert figures("process_resident_memory_bytes") == {}


def test_each_page_is_a_request(cluster):
    for key in range(5):
        cluster.execute(insert(key), consistency="ALL")
    assert cluster.execute("SELECT * FROM shop.orders", page_size=2).pages == 3
    assert cluster.metrics()["n1"].requests["read"].count == 3


def test_latency_falls_in_its_bucket():
    with shop(latency="120ms") as cluster:  # There and back takes from 240 to 480 ms.
        cluster.execute(select(1), consistency="ONE")
        cluster.execute(select(1), consistency="ALL")
        figures, read = scrape(cluster), {"node": "n1", "operation": "read"}
    buckets = figures(f"{DURATION}_bucket", by="le", **read)
    assert [buckets[bound] for bound in ("0.00025", "0.1", "0.5", "10.0", "+Inf")] == [1, 1, 2, 2, 2]
    assert figures(f"{DURATION}_count", **read) == {"n1": 2}
    assert 0.24 <= figures(f"{DURATION}_sum", **read)["n1"] <= 0.48


def test_errors_count_by_kind(cluster):
    def fails(error, statement):
        with pytest.raises(error):
            cluster.execute(statement, consistency="ALL")

    fails(errors.InvalidRequest, "USE nowhere")
    cluster.link("all", "n2", kind="schema", loss=1)
    cluster.execute("CREATE TABLE shop.unheard_of (k int PRIMARY KEY)")
    fails(errors.WriteFailure, "INSERT INTO shop.unheard_of (k) VALUES (1)")
    assert scrape(cluster)("ringlab_replica_failures_total") == {"n1": 0, "n2": 1, "n3": 0}
    cluster.heal()
    cluster.pause("n3")
    fails(errors.WriteTimeout, insert(1))
    fails(errors.ReadTimeout, select(1))
    cluster.sleep("1m")
    fails(errors.Unavailable, insert(1))
    fails(errors.Unavailable, insert(1))

    assert errors_of(cluster, "write") == {"failure": 1, "timeout": 1, "unavailable": 2}
    assert errors_of(cluster, "read") == {"timeout": 1}
    assert errors_of(cluster, "other") == {"invalid": 1}
    assert cluster.metrics("n1")["n1"].requests["write"].count == 4


def test_hints_wait_for_a_dead_peer_whose_counts_start_again(cluster):
    cluster.execute(insert(0), consistency="ALL")
    cluster.stop("n3")
    for key in range(4):
        cluster.execute(insert(key), consistency="QUORUM")
    figures = scrape(cluster)
    assert figures("ringlab_up") == {"n1": 1, "n2": 1, "n3": 0}
    assert [each.name for each in figures.samples if each.labels["node"] == "n3"] == ["ringlab_up"]
    assert figures("ringlab_hints_pending") == {"n1": 4, "n2": 0}
    assert figures("ringlab_peers") == {"n1": 2, "n2": 2}
    assert figures("ringlab_live_peers") == {"n1": 1, "n2": 1}

    cluster.start("n3")
    assert cluster.settle()
    figures = scrape(cluster)
    assert figures("ringlab_hints_pending") == {"n1": 0, "n2": 0, "n3": 0}
    assert figures("ringlab_hints_received_total") == {"n1": 0, "n2": 0, "n3": 4}
    assert figures("ringlab_replica_writes_total") == {"n1": 5, "n2": 5, "n3": 0}


def test_a_read_repair_counts_at_the_stale_replica():
    with shop(settings={"hinted_handoff_enabled": False}) as cluster:
        cluster.stop("n3")
        cluster.execute(insert(1), consistency="QUORUM")
        cluster.start("n3")
        cluster.execute(select(1), consistency="ALL")
        assert scrape(cluster)("ringlab_read_repairs_received_total") == {"n1": 0, "n2": 0, "n3": 1}


def test_a_flush_moves_bytes_from_memtable_and_commit_log_to_an_sstable(cluster):
    def figures():
        now, table = scrape(cluster), {"keyspace": "shop", "table": "orders"}
        names = ("memtable_bytes", "sstables", "disk_bytes")
        return now("ringlab_commit_log_bytes")["n1"], *(
            now(f"ringlab_table_{n}", **table)["n1"] for n in names
        )

    cluster.execute(insert(1), consistency="ALL")
    logged, *table = figures()
    assert logged > len("plum")
    assert table == [cluster.status()[0].load, 0, 0]
    cluster.flush()
    assert figures() == (0, 0, 1, cluster.status()[0].load)

    cluster.execute("DROP TABLE shop.orders")
    assert list(cluster.metrics()["n1"].tables) == ["system_auth", "system_distributed", "system_traces"]


def test_one_seed_gives_the_same_figures():
    def run():
        with shop() as cluster:
            cluster.execute(insert(1), consistency="ALL")
            return exposition(cluster.metrics())

    assert run() == run()


def test_an_unknown_node_is_refused(cluster):
    with pytest.raises(UsageError, match="no node, rack or datacenter named 'n9'"):
        cluster.metrics("n9")


def test_names_stay_text(cluster):
    name = 'a"} 7\nringlab_up{node="é\\n'
    metrics = cluster.metrics()["n1"]
    odd = replace(metrics, tables={name: {name: metrics.tables["shop"]["orders"]}})
    figures = Scrape(exposition({name: odd}))
    assert figures("ringlab_up") == {name: 1}
    assert figures("ringlab_table_sstables", keyspace=name, table=name) == {name: 0}


def test_the_manual_lists_every_metric_and_kind_of_error(cluster):
    metrics = replace(cluster.metrics()["n1"], resident_bytes=1, cpu_seconds=1.0)
    exported = [
        (
            family.name + "_total" * (family.type == "counter"),
            family.type,
            sorted(family.samples[0].labels.keys() - {"node", "le"}),
            family.documentation,
        )
        for family in Scrape(exposition({"n1": metrics})).families
    ]
    rows = re.findall(r"^\| `(\w+)` \| (counter|gauge|histogram) \|(.*)\| (.*) \|$", MANUAL, re.MULTILINE)
    listed = [
        (name, kind, sorted(re.findall(r"\w+", labels)), meaning) for name, kind, labels, meaning in rows
    ]
    assert listed == exported
    kinds = re.findall(r"^\| `(\w+)` \|[^|]*\|$", MANUAL, re.MULTILINE)
    assert sorted(kinds) == list(metrics.requests["read"].errors)


def test_the_manual_s_example_holds():
    [example] = re.findall(r"```python\n(.*?)```", MANUAL, re.DOTALL)
    names = {}
    exec(example, names)
    with names["cluster"]:
        assert list(names["figures"]) == ["n1", "n2", "n3"]
