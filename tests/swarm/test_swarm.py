"""A few dozen seeds. `make swarm` runs thousands."""

import os
import subprocess
import sys
from collections import Counter
from functools import cache

import pytest

from ringlab.storage.finding.picker import Picker
from ringlab.storage.finding.sieve import Sieve
from tests.support.paths import ROOT
from tests.swarm.bulk_paths import BULK_PATHS
from tests.swarm.features import FEATURES
from tests.swarm.plan import draw
from tests.swarm.run import run

# `python -m tests.swarm --seeds 300 --cover` prints these.
COVERING = (11, 13, 40, 51, 62, 80, 102, 119, 142, 144, 145, 157, 193, 194, 226, 231, 234, 249)
SEEDS = sorted({*range(5), *COVERING})


@cache
def report_of(seed):
    return run(draw(seed))


@pytest.mark.parametrize("seed", SEEDS)
def test_the_cluster_keeps_its_promises(seed):
    report = report_of(seed)
    assert report.check is None, str(report)


def test_every_feature_succeeds_in_some_seed():
    succeeded = sum((report_of(seed).succeeded for seed in SEEDS), Counter())
    assert [name for name in FEATURES if not succeeded[name]] == [], "choose COVERING again"


def test_a_seed_with_low_thresholds_reads_column_blocks(monkeypatch):
    used = set()

    def watched(of_block):
        def watching(reader, *arguments):
            if found := of_block(reader, *arguments):
                used.add(type(reader))
            return found

        return watching

    for kind in Picker, Sieve:
        monkeypatch.setattr(kind, "of_block", watched(kind.of_block))
    assert any(
        run(plan) and len(used) == 2 for plan in map(draw, range(6, 60)) if BULK_PATHS in plan.features
    )


def test_few_values_need_an_excuse():
    counts = sum((report_of(seed).counts for seed in SEEDS), Counter())
    excused = sum(count for name, count in counts.items() if name.startswith("excused"))
    assert 0 < excused < counts["values judged"] / 10


def test_another_process_replays_a_seed_exactly():
    replay = subprocess.run(
        [sys.executable, "-m", "tests.swarm", "--seed", "3", "--verbose"],
        cwd=ROOT,
        env=os.environ | {"PYTHONHASHSEED": "random"},
        capture_output=True,
        text=True,
    )
    assert replay.stdout.startswith(str(report_of(3)))
