"""ringlab turned on itself. `make self-check` runs the same files for thousands of seeds."""

from pathlib import Path

import pytest
from msgspec.structs import replace

from ringlab import lab
from ringlab.model.cells import Elements, Partition
from ringlab.node import replica
from ringlab.node.reads import resolver
from ringlab.node.routing import requirement
from ringlab.storage.scan import PinnedSSTables

REGISTER = Path(__file__).with_name("self_check_register.yaml")
SET = Path(__file__).with_name("self_check_set.yaml")
RARE = [(REGISTER, 1), (REGISTER, 2), *((SET, seed) for seed in range(1_000_006, 1_000_011))]


def self_check(file, seeds):
    """In this process, where a planted bug is."""
    return lab.sweep(lab.Experiment.load(file), seeds, jobs=1, shrink=False)


def violated(result):
    assert not any(trial.error for trial in result.trials)
    return {
        check for trial in result.trials for check, found in trial.verdicts.items() if found == "violated"
    }


@pytest.mark.parametrize("file", [REGISTER, SET], ids=["register", "set"])
def test_random_faults_at_quorum_cause_no_anomaly(file):
    result = self_check(file, 15)
    assert [(miss.label, miss.trial.problem) for miss in result.misses()] == []


def test_the_runs_reach_the_rare_paths():
    outcomes = [lab.run(lab.Experiment.load(file), seed) for file, seed in RARE]
    events = {event.kind for outcome in outcomes for event in outcome.events}
    assert events >= {"flushed", "compacted", "hints_delivered", "hint_skipped", "read_repaired", "streamed"}
    done = {each.step.command.name for outcome in outcomes for each in outcome.incidents if not each.error}
    assert done >= {"add", "decommission", "kill", "partition", "link", "repair"}


def test_it_catches_acknowledging_before_the_sync(monkeypatch):
    def hasty(self, request, mutation):
        self._store.write(mutation, lambda error: None)
        replica.acknowledge(self._services, request)

    monkeypatch.setattr(replica.Replica, "_apply", hasty)
    assert "lost_writes" in violated(self_check(SET, 4))


def test_it_catches_a_quorum_one_too_small(monkeypatch):
    needs = requirement.block_for_by_dc

    def fewer(level, *rest):
        return {place: count - (level.name == "QUORUM") for place, count in needs(level, *rest).items()}

    monkeypatch.setattr(requirement, "block_for_by_dc", fewer)
    assert "stale_reads" in violated(self_check(REGISTER, 2))


def test_it_catches_reads_that_repair_nothing(monkeypatch):
    async def nothing(*arguments):
        pass

    monkeypatch.setattr(resolver, "read_repair", nothing)
    assert "linearizability" in violated(self_check(REGISTER, 8))


def test_it_catches_a_repair_that_skips_tombstones(monkeypatch):
    scan = PinnedSSTables.scan

    def alive(row):
        if "elements" not in row.collections:  # A repair also covers its own history.
            return row
        cells = {path: cell for path, cell in row.collections["elements"].cells.items() if cell.is_live(0)}
        return replace(row, collections={"elements": Elements(cells)})

    def live_only(*arguments):
        batch, resume = scan(*arguments)
        return [(token, Partition(each.key, list(map(alive, each.rows)))) for token, each in batch], resume

    monkeypatch.setattr(PinnedSSTables, "scan", live_only)
    assert "convergence" in violated(self_check(SET, 4))
