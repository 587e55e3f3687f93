import pytest
from typer.testing import CliRunner

from ringlab import lab
from ringlab.cli.app import build
from ringlab.lab.sweeps import shrink as shrinking
from ringlab.lab.sweeps.shrink import Failure, Shrunk, shrink
from ringlab.storage.store import Store

STALE = Failure("stale_reads")


def stale_at_one(**keys):
    """One fault matters among several that do not."""
    defaults = {
        "cluster": {"nodes": 3, "num_tokens": 1},
        "workload": {"keys": 2},
        "clients": {"count": 2, "rate": 5, "consistency": "ONE", "timeout": 12.5},
        "duration": 6,
        "faults": [
            {"at": 1, "partition": "n3", "for": 3},
            {"random": {"kinds": ["flush", "duplicate"], "every": "1s"}},
        ],
        "expect": {"stale_reads": "none", "availability": "at least 1%"},
    }
    return lab.Experiment(**defaults | keys)


def saved(shrunk, folder):
    (folder / "shrunk.yaml").write_text(shrunk.text(), encoding="utf-8")
    return folder / "shrunk.yaml"


@pytest.fixture(scope="module")
def shrunk():
    return shrink(stale_at_one(), 2, STALE)


def test_a_stale_read_needs_one_partition_one_write_and_one_read(shrunk):
    assert shrunk.minimal
    assert shrunk.keys["faults"] == [{"at": "1s", "partition": "n3", "for": "3s"}]
    assert [op["do"] for op in shrunk.keys["operations"]] == ["write", "read"]
    assert shrunk.faults[0] > 3 and shrunk.operations[0] > 50


def test_the_file_is_readable_and_run_fails_on_it(shrunk, tmp_path):
    assert "  - {at: 1s, partition: n3, for: 3s}\n" in shrunk.text()
    assert "seed: 2\n" in shrunk.text() and "random" not in shrunk.text()
    result = CliRunner().invoke(build(), ["run", str(saved(shrunk, tmp_path)), "--out", str(tmp_path)])
    assert result.exit_code == 1
    assert "NOT as expected: stale_reads." in result.output


def test_it_keeps_enough_anomalies_to_miss_the_expectation():
    shrunk = shrink(stale_at_one(expect={"stale_reads": "at most 1"}), 2, STALE)
    assert len(lab.run(lab.Experiment(**shrunk.keys)).findings["stale_reads"].anomalies) == 2


def test_a_crash_shrinks_to_what_causes_that_crash(monkeypatch, tmp_path):
    flush = Store.flush

    async def fragile(self, table_ids):
        if self._scheduler.heap_bytes:
            raise KeyError("planted")
        await flush(self, table_ids)

    monkeypatch.setattr(Store, "flush", fragile)
    result = lab.sweep(stale_at_one(), 1, jobs=1)
    (miss,) = result.misses()
    assert miss.trial.error == "KeyError in fragile (test_shrink.py): 'planted'"
    assert (miss.shrunk.faults[1], miss.shrunk.operations[1]) == (1, 1)
    with pytest.raises(KeyError, match="planted"):
        lab.run(lab.Experiment.load(saved(miss.shrunk, tmp_path)))


def test_steps_that_name_a_node_which_has_left_are_dropped(tmp_path):
    faults = [
        {"at": "0s", "decommission": "n4"},
        {"random": {"kinds": "flush", "every": "200ms", "from": "3s"}},
        {"at": "3s", "partition": "n3"},
    ]
    experiment = stale_at_one(cluster={"nodes": 4, "num_tokens": 1}, faults=faults)
    assert any(each.error for each in lab.run(experiment, 2).incidents)
    shrunk = shrink(experiment, 2, STALE)
    assert shrunk.minimal and shrunk.operations[1] == 2
    assert not lab.run(lab.Experiment.load(saved(shrunk, tmp_path))).passed


@pytest.mark.parametrize(("limit", "value"), [("MOST_RUNS", 3), ("MOST_OPERATIONS", 100), ("MAX_VALUES", 30)])
def test_at_a_limit_the_file_is_less_small_and_still_fails(monkeypatch, tmp_path, limit, value):
    monkeypatch.setattr(shrinking, limit, value)
    shrunk = shrink(stale_at_one(), 2, STALE)
    assert shrunk.size.endswith("fewer might do") and "operations" not in shrunk.keys
    assert Failure.all_in(lab.run(lab.Experiment.load(saved(shrunk, tmp_path)))) == [STALE]


def test_too_few_anomalies_and_poor_service_are_not_shrunk():
    result = lab.sweep(stale_at_one(expect={"zombies": "some", "latency": "p50 under 1us"}), 1, jobs=1)
    (miss,) = result.misses()
    assert len(miss.trial.unmet) == 2 and miss.shrunk is None


@pytest.mark.parametrize("name", ["null", "~", "a: b # c", "01", "no", "[ไทย]", "<<", "'"])
def test_text_survives_the_file(name, tmp_path):
    keys = {"about": name, "duration": "2.5s", "faults": [{"at": "1s", "kill": "n1", "power_loss": True}]}
    loaded = lab.Experiment.load(saved(Shrunk(keys, STALE, (1, 1), (0, 0), True), tmp_path))
    assert (loaded.about, loaded.duration, loaded.steps[0].options) == (name, 2.5, {"power_loss": True})


def test_python_objects_make_no_file():
    assert Shrunk({"checks": [len]}, STALE, (0, 0), (0, 0), True).text() is None
