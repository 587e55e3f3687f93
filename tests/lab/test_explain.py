"""Each scene has one cause, put there on purpose, and the explanation must name it."""

import pytest

from ringlab.host.events import MessageReceived, ReadServed, ReplicaFailed
from ringlab.lab import Experiment, run
from ringlab.lab.experiment.random_faults import KINDS
from ringlab.lab.explain.evidence import Evidence
from ringlab.lab.history import History, Op
from tests.support.simulated import QUICK_START

NO_HINTS = {"settings": {"hinted_handoff_enabled": False}}
ON_EACH_NODE = [{"name": f"c{number}", "node": f"n{number}", "consistency": "ONE"} for number in (1, 2, 3)]


def explained(check, operations, faults=(), clients=ON_EACH_NODE, **keys):
    """Operations are written `TIME CLIENT DO [VALUE]`. Gives the first anomaly's lines, and the history."""
    listed = [
        dict(zip(("at", "client", "do", "value"), each.split(), strict=False))
        for each in operations.split(";")
    ]
    listed = [each | {"at": float(each["at"])} for each in listed]
    duration = listed[-1]["at"] + 1
    keys["cluster"] = {"capacity": QUICK_START, **keys.get("cluster", {})}
    outcome = run(
        Experiment(clients=clients, operations=listed, faults=list(faults), duration=duration, **keys)
    )
    return outcome.explain(outcome.findings[check].anomalies[0]).lines, outcome.history.ops


@pytest.mark.parametrize(
    ("fault", "reason"),
    [
        ({"partition": "n3"}, "the mutation from n1 was lost during partition n3; n1 kept a hint"),
        (
            {"link": ["n1", "n3"], "loss": "100%"},
            "the mutation from n1 was lost during link n1 -> n3 (loss 100%);",
        ),
        (
            {"link": ["n1", "n3"], "delay": "1s"},
            "the mutation from n1 was still on its way during link n1 -> n3 (delay 1s); "
            "it got there at 2.000 s",
        ),
        ({"kill": "n3", "for": 0.6}, "the mutation from n1 never arrived during kill n3;"),
        ({"stop": "n3", "for": 0.6}, "n1 had marked it down during stop n3, and sent it nothing;"),
        (
            {"disk": "n3", "full": True, "for": 0.6},
            "the mutation had reached it, but not its disk during disk n3 (full)",
        ),
        (
            {"disk": "n3", "slow": "1s"},
            "the mutation had reached it, but not its disk during disk n3 (slow 1s)",
        ),
    ],
)
def test_a_write_that_had_not_arrived(fault, reason):
    bystander = {"at": 0, "link": ["n2", "n3"], "loss": "1%"}
    lines, ops = explained("stale_reads", "1 c1 write 7; 1.2 c3 read", [bystander, {"at": 0.5, **fault}])
    assert lines[0].startswith(f"c1's write 7 (#1), stamped {ops[0].timestamp}, went through n1 and was ack")
    assert lines[1] == "n1 and n2 had stored it by the time of the read."
    assert lines[2].startswith(f"n3 had not: {reason}")
    assert lines[3:] == [
        "c3's read (#2) at 1.200 s went through n3 at ONE: n3 had nothing.",
        "Cause: the read heard only from n3, where the write had not arrived.",
    ]


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"cluster": NO_HINTS}, "; no hint was kept, as "),
        ({"schema": {"options": {"gc_grace_seconds": 1}}}, "; n1 kept a hint, which expired"),
    ],
)
def test_divergence(keys, words):
    lines, _ = explained("convergence", "1 c1 write 7; 8 c1 read", [{"at": 0.5, "partition": "n3"}], **keys)
    assert lines[1] == "n1 and n2 had stored it by the time of the inspection."
    assert lines[2].startswith("n3 had not: the mutation from n1 was lost during partition n3" + words)
    assert lines[3] == "Cause: no hint, read or repair had brought it to n3."


def test_divergence_over_a_deletion():
    lines, _ = explained(
        "convergence", "1 c1 write 7; 3 c1 delete", [{"at": 2, "partition": "n3"}], cluster=NO_HINTS
    )
    assert lines[0].startswith("c1's delete (#2)")
    assert lines[-1] == "Cause: no hint, read or repair had brought it to n3."


@pytest.mark.parametrize(
    ("clients", "faults", "reason"),
    [
        ([{"skew": "5s"}, {}], [], "c1's clock was 5.0 s ahead of c2's"),
        (
            [{"node": node, "timestamps": "server"} for node in ("n1", "n2")],
            [{"at": 0, "clock": "n1", "skew": "5s"}],
            "n1's clock was 5.0 s ahead of n2's",
        ),
    ],
)
def test_clock_skew(clients, faults, reason):
    lines, _ = explained("lost_writes", "1 c1 write 7; 2 c2 write 8", faults, clients)
    assert lines[1] == "n1, n2 and n3 had stored it by the time of the read."
    assert lines[-1].startswith("Cause: the timestamp of c1's write 7 (#1), 17")
    assert lines[-1].endswith(f", is 4.0 s higher, so it won though it began first: {reason}.")


@pytest.mark.parametrize(
    ("first", "rule"), [("write 9", "in each cell the greater bytes win"), ("delete", "a deletion wins")]
)
def test_a_tie(first, rule):
    lines, _ = explained("lost_writes", f"1.1 c1 {first}; 1.2 c1 write 8", clients={"precision": "1s"})
    assert lines[-1] == f"Cause: c1's {first} (#1) has the same timestamp, and {rule} a tie."


def test_a_lost_update():
    faults = [{"at": 0, "link": ["client", "all"], "delay": "100ms"}]
    lines, ops = explained(
        "lost_writes", "1 c1 add 7; 1.05 c2 add 8; 2 c3 add 9", faults, workload="read-modify-write"
    )
    assert lines[0].startswith("c1's add 7 (#3)")
    assert lines[-1] == (
        f"Cause: the timestamp of c2's add 8 (#4), {ops[3].timestamp}, is 50 ms higher, so it won. "
        "It was computed from a read that lacked 7."
    )


@pytest.mark.parametrize("workload", ["register", "set"])
@pytest.mark.parametrize(
    ("fault", "name"),
    [
        ({"kill": "all", "power_loss": True}, "kill all (power loss)"),
        ({"disk": "n3", "wipe": True}, "disk n3 (wipe)"),
    ],
)
def test_a_write_that_was_forgotten(workload, fault, name):
    lines, _ = explained(
        "stale_reads",
        f"1 c1 {'add' if workload == 'set' else 'write'} 7; 8 c3 read",
        [{"at": 2, **fault}, {"at": 3, "heal": "all"}],
        workload=workload,
        cluster={"settings": {"commitlog_sync": "periodic"}},
    )
    assert lines[-1] == f"Cause: n3 had stored it, and lost it to {name} at 2.000 s."


@pytest.mark.parametrize(
    ("workload", "write", "removal"), [("register", "write 7", "delete"), ("set", "add 7", "remove 7")]
)
def test_a_purged_tombstone(workload, write, removal):
    faults = [
        {"at": 2, "partition": "n3"},
        {"at": 4, "advance": "11d"},
        {"at": 5, "flush": "all"},
        {"at": 6, "compact": "all"},
    ]
    lines, _ = explained(
        "zombies", f"1 c1 {write}; 3 c1 {removal}; 7 c1 read", faults, workload=workload, cluster=NO_HINTS
    )
    assert lines[0].startswith(f"c1's {removal} (#2)")
    assert lines[2].startswith("n3 had not: the mutation from n1 was lost during partition n3")
    assert lines[-1] == "Cause: the tombstone on n1 and n2 had outlived gc_grace, and was purged."


PERIODIC = {"cluster": {"settings": {"commitlog_sync": "periodic"}}}
BLACKOUT = {"at": 3, "kill": "all", "power_loss": True, "for": 1}
TRUNCATION = {"at": 6, "cql": "TRUNCATE data"}


@pytest.mark.parametrize(
    ("faults", "keys", "ending"),
    [
        (
            [{"at": 2, "cleanup": "all"}, {"at": 2, "cql": "SELECT * FROM data"}],
            {"schema": {"options": {"default_time_to_live": 3}}},
            "lost it to the table's time to live.",
        ),
        (
            [TRUNCATION],
            {"schema": {"options": {"default_time_to_live": 300}}},
            "lost it to cql TRUNCATE data at 6.000 s.",
        ),
        ([{"at": 2, "flush": "all"}, BLACKOUT, TRUNCATION], PERIODIC, "to cql TRUNCATE data at 6.000 s."),
        (
            [BLACKOUT, TRUNCATION],
            PERIODIC,
            "Possible causes: kill all (power loss) at 3.000 s; cql TRUNCATE data at 6.000 s.",
        ),
        (
            [{"at": 5, "partition": "n3", "for": 2}, TRUNCATION],
            {"schema": {"replication": 3}, "clients": ON_EACH_NODE[:1]},
            "Possible causes: cql TRUNCATE data at 6.000 s, whose outcome is unknown.",
        ),
    ],
)
def test_a_step_is_blamed_only_on_evidence(faults, keys, ending):
    lines, _ = explained("stale_reads", "1 c1 write 7; 8 c1 read", faults, **keys)
    assert lines[-1].endswith(ending)


@pytest.mark.parametrize("command", ["remove", "replace"])
def test_a_write_that_left_with_its_only_holder(command):
    faults = [{"at": 0, "partition": "n1", "for": 2}, {"at": 2, "kill": "n1"}, {"at": 3, command: "n1"}]
    lines, _ = explained("stale_reads", "1 c1 write 7; 9 c2 read", faults, ON_EACH_NODE[:2], cluster=NO_HINTS)
    assert lines[-1] == f"Cause: only n1 had stored it, and it left the cluster with {command} n1 at 3.000 s."


def test_a_mutation_that_outwaited_a_pause():
    faults = [{"at": 0.5, "pause": "n3", "for": 4}]
    lines, _ = explained("stale_reads", "1 c1 write 7; 5 c3 read", faults, cluster=NO_HINTS)
    assert lines[2].startswith(
        "n3 had not: the mutation from n1 outwaited its timeout during pause n3, and was dropped as expired"
    )


@pytest.mark.parametrize(
    ("fault", "settings", "reason"),
    [
        (
            {"partition": "n3", "black_hole": True, "for": 4},  # It is healed before the read.
            {},
            "outwaited its timeout on a connection stalled by partition n3 (black hole), and was dropped",
        ),
        (
            {"link": ["n1", "n3"], "black_hole": True},
            {"internode_tcp_user_timeout": "1s"},
            "was lost on a connection stalled by link n1 -> n3 (black hole)",
        ),
        (
            {"link": ["n1", "n3"], "hold": True, "for": 4},
            {},
            "outwaited its timeout during link n1 -> n3 (hold), and was dropped",
        ),
        (
            {"clock": "n3", "skew": "5s"},
            {},
            "looked older than its timeout during clock n3 (skew 5s), and was",
        ),
    ],
)
def test_a_write_that_expired_or_was_lost_with_its_connection(fault, settings, reason):
    cluster = {"settings": NO_HINTS["settings"] | settings}
    lines, _ = explained("stale_reads", "1 c1 write 7; 8 c3 read", [{"at": 0.5, **fault}], cluster=cluster)
    assert lines[2].startswith(f"n3 had not: the mutation from n1 {reason}")


def test_divergence_under_own_statements():
    outcome = run(
        Experiment(
            cluster=NO_HINTS,
            schema={"cql": "CREATE TABLE t (a int PRIMARY KEY)"},
            workload={"statements": [{"cql": "INSERT INTO t (a) VALUES (?)", "values": ["sequential"]}]},
            clients={"node": "n1"},
            faults=[{"at": 0.5, "partition": "n3"}],
            duration=1,
        )
    )
    lines = outcome.explain(outcome.findings["convergence"].anomalies[0]).lines
    assert lines[-1] == "Cause: no hint, read or repair had brought it to n3."


def test_a_replica_that_failed_one_attempt_answers_the_next():
    read = Op(1, "c1", "read", 0, None, "ok", 0, 1, node="n2", attempts=2)
    events = [
        MessageReceived("n1", "read", id=1, trace=1, time_us=1, node="n2"),
        ReplicaFailed(trace=1, error="corrupt", time_us=2, node="n2"),
        ReadServed(trace=1, rows=0, timestamp=None, time_us=3, node="n2"),
    ]
    assert Evidence(History([read]), events, 0, []).answers(read) == {"n2": events[2]}


def test_a_retried_read_is_explained_by_its_last_attempt():
    clients = [ON_EACH_NODE[0], {"name": "c3", "consistency": "ONE", "retries": 1, "timeout": "1s"}]
    outcome = run(
        Experiment(
            clients=clients,
            operations=[
                {"at": 1, "do": "write", "value": 7},
                {"at": 2, "client": "c3", "do": "read", "node": "n2"},
            ],
            faults=[{"at": 0, "partition": "n3"}, {"at": 0, "link": ["n2", "client"], "loss": "100%"}],
            duration=4,
        )
    )
    lines = outcome.explain(outcome.findings["stale_reads"].anomalies[0]).lines
    assert lines[-2] == "c3's read (#2) at 2.000 s went through n3 at ONE: n3 had nothing."


def test_without_events_no_cause_is_claimed():
    outcome = run(
        Experiment(clients=ON_EACH_NODE, faults=[{"at": 0, "partition": "n3"}], duration=1), explain=False
    )
    [line] = outcome.explain(outcome.findings["stale_reads"].anomalies[0]).lines
    assert line == "Cause: unknown, as no events were kept."


WORKLOADS = [
    {"deletes": "20%"},
    {"kind": "pair"},
    {"kind": "set", "deletes": "30%"},
    {"kind": "read-modify-write"},
    {"kind": "time-series", "latest": 3},
]
CLOCKS = [{}, {"timestamps": "server", "retries": 2}, {"skew": "-1s..1s"}, {"precision": "1s", "retries": 1}]


def test_every_anomaly_under_random_faults_has_a_cause():
    checks = set()
    for seed in [*range(16), 19, 27, 55, 73, 181, 187]:  # The last have ties, retries and late attempts.
        experiment = Experiment(
            cluster={
                "nodes": 3 + seed % 2,
                "settings": {"commitlog_sync": "batch" if seed % 3 else "periodic"},
            },
            workload={"keys": 2, **WORKLOADS[seed % 5]},
            clients={"count": 3, "consistency": "ONE", "rate": 6, "timeout": "1s", **CLOCKS[seed % 4]},
            duration="10s",
            faults=[{"random": {"every": "1s", "kinds": list(KINDS), "for": "1s..5s"}}],
        )
        outcome = run(experiment, seed)
        for check, finding in outcome.findings.items():
            for anomaly in finding.anomalies:
                cause = outcome.explain(anomaly).lines[-1]
                assert cause.startswith("Cause: ") and "unknown" not in cause, (seed, anomaly.summary)
                checks.add(check)
    assert len(checks) >= 7


@pytest.mark.parametrize("miss", [{"table": "other"}, {"skip": 5}, {"table": "data", "skip": 1}], ids=str)
@pytest.mark.parametrize("effect", [{"loss": 1}, {"delay": "5s"}], ids=str)
def test_only_a_link_fault_that_touched_the_write_is_blamed(miss, effect):
    link = {"at": 0.5, "link": ["n1", "n3"], **effect}
    schema = {"cql": "CREATE TABLE other (k int PRIMARY KEY)"}
    faults = [link | miss, link | {"table": "lab.data"}]
    lines, _ = explained("stale_reads", "1 c1 write 1; 1.5 c3 read", faults, schema=schema)
    [blame] = [line for line in lines if line.startswith("n3 had not")]
    assert blame.count("link n1 -> n3") == 1 and "table lab.data" in blame


def test_a_write_that_its_relay_never_got():
    cluster = {"datacenters": {"dc1": {"rack1": 1}, "dc2": {"rack1": 2}}}
    fault = {"at": 0.5, "link": ["n1", "n2,n3"], "kind": "mutation", "loss": "100%"}
    schema = {"replication": {"dc1": 1, "dc2": 2}}
    lines, _ = explained("stale_reads", "1 c1 write 7; 1.2 c3 read", [fault], cluster=cluster, schema=schema)
    relay, other = ("n2", "n3") if "its relay" in lines[3] else ("n3", "n2")
    lost = "the mutation from n1 was lost during link n1 -> n2,n3"
    reasons = {line[:2]: line for line in lines[2:4]}
    assert reasons[relay].startswith(f"{relay} had not: {lost}")
    assert reasons[other].startswith(f"{other} had not: its relay, {relay}, had not passed it on ({lost}")
