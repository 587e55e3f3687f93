"""The example experiments turn out as they say, and so do their cures."""

import re

import pytest

from ringlab.lab import Experiment, run
from tests.support.paths import ROOT

FOLDER = ROOT / "examples" / "experiments"
NAMES = sorted(path.stem for path in FOLDER.glob("*.yaml"))

CURED = {
    "stale_read_at_one": {"stale_reads": "none", "lost_writes": "none"},
    "clock_skew": {"stale_reads": "none", "lost_writes": "none"},
    "timestamp_tie": {"mixed_rows": "none"},
    "lost_update": {"lost_writes": "none"},
    "counter_drift": {"miscounts": "none"},
    "zombie_data": {"zombies": "none", "stale_reads": "none"},
    "hints_expire": {"convergence": "holds"},
    "late_write": {"blocked_sstables": "none"},
    "rack_loss": {"availability": "at least 100%"},
    "datacenter_loss": {"availability": "at least 100%", "latency": "p50 under 20ms"},
    "slow_replica": {"latency": "p99 under 50ms"},
    "dynamic_snitch": {"latency": "p95 under 50ms"},
    "power_loss": {"lost_writes": "none"},
    "read_before_rebuild": {"stale_reads": "none"},
    "ring_split": {"lost_writes": "none"},
}


def load(name):
    return Experiment.load(FOLDER / f"{name}.yaml")


def cure(experiment):
    return dict(re.findall(r"`--set (\S+?)=(\S+)`", experiment.about))


def surprises(outcome):
    return [f"{each.check} ({each}): {outcome.findings[each.check].summary}" for each in outcome.unmet]


@pytest.mark.parametrize("seed", [1, 2])
@pytest.mark.parametrize("name", NAMES)
def test_example_turns_out_as_it_expects(name, seed):
    outcome = run(load(name), seed, explain=False)
    assert outcome.experiment.expectations
    assert surprises(outcome) == []
    assert [each.error for each in outcome.incidents if each.error and each.step.key] == []


@pytest.mark.parametrize("name", CURED)
def test_the_cure_that_an_example_names_works(name):
    experiment = load(name)
    outcome = run(experiment.vary(cure(experiment) | {"expect": CURED[name]}), explain=False)
    assert surprises(outcome) == []


@pytest.mark.parametrize("name", NAMES)
def test_readme_lists_each_example_with_its_cure(name):
    (row,) = [line for line in (FOLDER / "README.md").read_text().splitlines() if f"({name}.yaml)" in line]
    settings = cure(load(name))
    assert dict(re.findall(r"`(\S+?)=(\S+)`", row)) == settings
    assert bool(settings) == (name in CURED)


def jepsen(workload, **clients):
    """As in 2013: five nodes, three replicas, two nodes cut from three for a while, a final read at ALL."""
    experiment = Experiment(
        cluster={"nodes": 5},
        schema={"replication": 3},
        workload={"kind": workload, "keys": 1},
        clients={"count": 5, "rate": 4, "consistency": "QUORUM"} | clients,
        duration="10s",
        faults=[{"at": "3s", "partition": ["n1,n2", "n3,n4,n5"], "for": "4s"}],
    )
    outcome = run(experiment, explain=False)
    assert any(op.end - op.start > 1 for op in outcome.history.workload), "the partition did not bite"
    return outcome.findings


def test_jepsen_read_modify_write_loses_acknowledged_updates():
    assert jepsen("read-modify-write", reads=0, skew="0ms..99ms")["lost_writes"].verdict == "violated"


def test_jepsen_set_additions_lose_nothing():
    lost = jepsen("set", reads=0, skew="0ms..99ms")["lost_writes"]
    assert lost.verdict == "ok"
    assert int(re.search(r"\d+", lost.summary)[0]) > 100  # Acknowledged.


def test_jepsen_equal_timestamps_mix_rows():
    assert jepsen("pair", count=2, rate=10, precision="1s")["mixed_rows"].verdict == "violated"
