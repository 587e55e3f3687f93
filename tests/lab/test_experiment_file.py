"""What a file, or a program, can ask for; and that each mistake is placed."""

import json
import subprocess
import sys

import pytest

from ringlab.config.values import SpecError
from ringlab.lab import Anomaly, Experiment, History, Intent, Workload, run

TABLE = "schema: {cql: 'CREATE TABLE t (k tinyint PRIMARY KEY, v text)'}\n"
OWN = TABLE + "workload:\n  statements:\n    - cql: UPDATE t SET v = ? WHERE k = ?\n      name: put\n"

# The mistake is on the last line.
MISTAKES = [
    ("duration: 1s\nfualts: []", "did you mean faults?"),
    ("duration: 1s\nself: 1", "unknown key"),
    ("name: a\nduration: soon", "duration"),
    ("name: a\nduration: 8d", "at most 7d"),
    ("name: a\ncluster:\n  nodes: many", "cluster.nodes"),
    ("name: a\nclients: []", "at least one client"),
    ("duration: 1d\nclients: {rate: 1000}", "over 1,000,000 operations"),
    ("clients:\n  - count: 1000\n  - count: 1", "the limit is 1,000"),
    ("clients:\n  count: 2\n  consistency: QUORUN", "consistency"),
    ("clients:\n  count: 2\n  read: ANY", "only for writes"),
    ("clients:\n  count: 2\n  write: SERIAL", "only for reads"),
    ("clients:\n  count: 2\n  node: n9", "no such node"),
    ("clients:\n  count: 2\n  datacenter: mars", "no such datacenter"),
    ("clients:\n  count: 2\n  retry_on: timeout", "only with `retries`"),
    ("clients:\n  count: 2\n  timeout: 0s", "more than 0s"),
    ("clients:\n  count: 2\n  from: 1h", "after the end"),
    ("clients:\n  from: 5s\n  until: 4s", "later than `from`"),
    ("clients:\n  timestamps: server\n  skew: 1s", "only with `timestamps: client`"),
    ("workload: time-series\nclients:\n  deletes: 5%", "deletes nothing"),
    ("workload:\n  kind: set\n  latest: 3", "no such option"),
    ("workload:\n  kind: set\n  keys: zipf(0)", "from 1 to"),
    ("workload:\n  kind: set\n  keys: uuid", "keys are numbers"),
    ("workload:\n  kind: set\n  reads: 150%", "reads"),
    ("schema:\n  replication: 3\n  cql: CREATE TABEL t", "TABEL"),
    ("schema:\n  replication: 3\n  options: {gc_grace: 1}", "gc_grace"),
    ("name: a\nschema: {replication: {mars: 3}}", "mars"),
    (OWN + "      values: [uuid]", "2 markers, and there are 1"),
    (OWN + "      values: [uuid, uniform(129)]", "marker 2 cannot take 128"),
    (OWN + "      values: [uuid, text(3)]", "marker 2 cannot take"),
    (OWN + "      values: [uuid, uniform(1, 5)]", "quote what has a comma"),
    (
        OWN + "      values: [uuid, zipf(9)]\noperations:\n  - {at: 1s, do: put, value: [a, b]}",
        "cannot take b",
    ),
    (OWN + "      values: [uuid, zipf(9)]\noperations:\n  - {at: 1s, do: put, value: a}", "2 markers"),
    (OWN + "      values: [uuid, zipf(9)]\nchecks: [zombies]", "does not apply"),
    (TABLE + "workload:\n  statements:\n    - cql: SELECT nope FROM t", "nope"),
    ("operations:\n  - {at: 1s, do: write, value: 1}\n  - {at: 2s, do: write, value: 1}", "used twice"),
    ("operations:\n  - {at: 1s, do: read}\n  - {at: 2s, do: read, node: n9}", "no such node"),
    ("operations:\n  - {at: 1s, do: read}\n  - {at: 1h, do: read}", "after the end"),
    ("faults:\n  - at: 1s\n    kill: n9", "n9"),
    ("faults:\n  - at: 1s\n    kill:", "at least one node"),
    ("faults:\n  - at: 1s\n    kil: n1", "did you mean kill?"),
    ("faults:\n  - kill: n1\n    at: 1h", "after the end"),
    ("faults:\n  - kill: n1", "`at` is missing"),
    ("faults:\n  - at: 1s\n    flush: all\n    for: 1s", "cannot be undone"),
    ("faults:\n  - at: 1s\n    kill: n1\n    for: 0s", "more than 0s"),
    ("faults:\n  - at: 1s\n    link: [n1, n2]", "say what happens"),
    ("faults:\n  - {at: 1s, link: [n1, n2], delay: slow}", "slow"),
    ("faults:\n  - {at: 1s, call: f}", "only a Python program"),
    ("faults:\n  - {at: 1s, kill: all, for: 1s}\n  - {at: 3s, cql: TRUNCATE nope}", "nope"),
    ("faults:\n  - {at: 1s, kill: all}\n  - {at: 3s, cql: TRUNCAT data}", "TRUNCAT"),
    ("faults:\n  - random:\n      kinds: [meteor]", "meteor"),
    ("faults:\n  - random:\n      every: 1us", "limit of 10,000"),
    ("faults:\n  - random:\n      from: 1h", "leaves no time"),
    ("faults:\n  - random:\n      kinds: flush\n      for: 1s", "cannot be undone"),
    ("finally:\n  - heal\n  - repair: nope", "nope"),
    ("expect:\n  zombies: none\n  lost_write: none", "did you mean lost_writes?"),
    ("expect:\n  zombies: none\n  latency: under 5ms", "p99 under 50ms"),
    ("expect:\n  availability:\n    nobody: at least 5%", "nobody"),
]


def load(tmp_path, text, overrides=None):
    (tmp_path / "e.yaml").write_text(text)
    return Experiment.load(tmp_path / "e.yaml", overrides)


def ringlab_run(tmp_path, text, *arguments):
    (tmp_path / "e.yaml").write_text(text)
    command = [sys.executable, "-m", "ringlab", "run", "e.yaml", *arguments]
    return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)


@pytest.mark.parametrize(("text", "words"), MISTAKES)
def test_a_mistake_is_reported_with_its_line(tmp_path, text, words):
    with pytest.raises(SpecError) as caught:
        load(tmp_path, text)
    place, _, problem = str(caught.value).partition(": ")
    assert place.endswith(f"e.yaml:{len(text.splitlines())}")
    assert words in problem


@pytest.mark.parametrize(
    ("path", "value", "words"),
    [
        (
            "clients.consistancy",
            "ONE",
            "with clients.consistancy=ONE: clients.consistancy: unknown key; did you mean",
        ),
        ("faults.1.kill", "n9", "with faults.1.kill=n9: faults.kill: there is no node"),
        ("faults.2.at", "1s", "there is no item 2"),
        ("clients..rate", "1", "is no path"),
    ],
)
def test_a_mistaken_override_is_named(tmp_path, path, value, words):
    with pytest.raises(SpecError) as caught:
        load(tmp_path, "faults: [{at: 1s, kill: n1}]", {path: value})
    assert words in str(caught.value)


def test_overrides_pick_items_by_number_or_name(tmp_path):
    overrides = {"clients.consistency": "ALL", "clients.b.read": "ONE", "clients.1.rate": "7"}
    a, b = load(tmp_path, "clients: [{name: a, read: TWO}, {name: b}]", overrides).clients
    assert (a.read, a.rate, b.read, b.write, b.rate) == ("ALL", 7, "ONE", "ALL", 20)


def test_a_bad_file_exits_with_2_and_writes_nothing(tmp_path):
    result = ringlab_run(tmp_path, "faults:\n  - {at: 1s, kill: n9}")
    assert (result.returncode, result.stdout) == (2, "")
    assert result.stderr.startswith("ringlab: e.yaml:2: faults.kill: ")
    assert not (tmp_path / "ringlab-runs").exists()


def test_an_unmet_expectation_exits_with_1(tmp_path):
    result = ringlab_run(
        tmp_path, "duration: 1s\nexpect: {stale_reads: some}", "--json", "--set", "checks=[latency]"
    )
    verdict, folder = json.loads(result.stdout), tmp_path / "ringlab-runs" / "e-1"
    assert (result.returncode, verdict["passed"], list(verdict["checks"])) == (
        1,
        False,
        ["latency", "stale_reads"],
    )
    assert json.loads((folder / "verdict.json").read_text()) == verdict
    assert len(History.load(folder / "history.jsonl").workload) == verdict["operations"]["ok"]


def test_own_statements(tmp_path):
    text = (
        OWN
        + "      values: ['choice(a, b)', sequential(3)]\n"
        + "    - {cql: SELECT * FROM t, name: scan}\nduration: 1s"
    )
    outcome = run(load(tmp_path, text))
    ops = outcome.history.workload
    assert {op.status for op in ops} == {"ok"}
    assert [op.value[1] for op in ops if op.f == "put"][:4] == [0, 1, 2, 0]
    assert [op.value for op in ops if op.f == "scan"][-1] == 3
    assert outcome.findings["convergence"].verdict == "ok"
    diverged = outcome.experiment.vary(
        {
            "cluster.settings.hinted_handoff_enabled": False,
            "clients.node": "n1",
            "faults": [{"at": 0, "kill": "n3"}],
        }
    )
    checks = run(diverged).summary()["checks"]
    assert checks["convergence"]["anomalies"][0]["explanation"][-1].endswith("had brought it to n3.")


def test_clients_keep_to_their_datacenter_hours_and_clocks():
    outcome = run(
        Experiment(
            cluster={"datacenters": {"east": {"r": 2}, "west": {"r": 2}}},
            schema={"replication": {"east": 2, "west": 2}},
            workload={"reads": 0},
            clients=[
                {"name": "w", "datacenter": "west", "from": "1s", "until": "2s", "precision": "1ms"},
                {"name": "s", "timestamps": "server"},
            ],
            duration="3s",
        )
    )
    west, server = ([op for op in outcome.history.ops if op.client == name] for name in "ws")
    assert {op.node for op in west} == {"n3", "n4"}
    assert all(1 <= op.start < 2 and op.timestamp % 1_000 == 0 for op in west)
    assert {(op.timestamp, op.status) for op in server} == {(None, "ok")}


@pytest.mark.parametrize(
    ("policy", "fate"),
    [
        ({}, ("unknown", 1, "n1")),
        ({"retries": 2}, ("ok", 2, "n2")),
        ({"retries": 2, "retry_on": "unavailable"}, ("unknown", 1, "n1")),
    ],
)
def test_a_retry_goes_to_the_next_node(policy, fate):
    write = {"at": 1, "do": "write", "value": 1, "node": "n1"}
    experiment = Experiment(
        clients=policy, operations=[write], faults=[{"at": 0, "partition": "n1"}], duration=2
    )
    [op] = run(experiment).history.workload
    assert (op.status, op.attempts, op.node) == fate


def test_a_client_that_is_behind_still_does_one_thing_after_another():
    operations = [{"at": 1, "do": "write", "value": 1}, {"at": 1, "do": "read"}]
    write, read = run(Experiment(operations=operations, duration=2)).history.workload
    assert write.precedes(read)


def test_without_final_reads_loss_is_unknown():
    outcome = run(Experiment(duration=1, finally_=[{"kill": "n3"}], expect={"lost_writes": "none"}))
    assert {outcome.findings[name].verdict for name in ("lost_writes", "zombies", "convergence")} == {
        "unknown"
    }
    assert not outcome.passed


class Names(Workload):
    model = "register"
    columns = "key int PRIMARY KEY, name text"

    def drawer(self, random):
        return lambda client: random.choice([Intent("read", 1), Intent("write", 1, f"{random.random()}")])

    async def perform(self, session, intent):
        if intent.f == "write":
            await session.write(intent, "UPDATE data SET name = ? WHERE key = 1", [intent.value])
        else:
            await session.read(intent, "SELECT name FROM data", [], lambda rows: rows[0][0] if rows else None)


def test_a_program_gives_its_own_workload_check_and_step():
    def refusals(history):
        return [Anomaly(op, f"{op} was refused") for op in history.ops if op.error == "Unavailable"]

    outcome = run(
        Experiment(
            workload=Names(),
            duration=2,
            faults=[{"at": 1, "call": lambda cluster: cluster.stop("n2", "n3")}],
            checks=[refusals],
            expect={"refusals": "some", "lost_writes": "none", "convergence": "holds"},
        )
    )
    assert outcome.summary()["passed"]
    assert all(anomaly.op.start >= 1 for anomaly in outcome.findings["refusals"].anomalies)
