"""The examples of load turn out as they say, and so do their cures."""

import re

import pytest

from ringlab.lab import Experiment, run
from tests.lab.test_examples import cure, surprises
from tests.support.paths import ROOT

FOLDER = ROOT / "examples" / "load"
NAMES = sorted(path.stem for path in FOLDER.glob("*.yaml"))

CURED = {
    "hot_partition": {"bottleneck": "none", "served": "over 99%", "latency": "p99 under 100ms"},
    "retry_storm": {"served": "over 95% from 15s", "utilisation": "mean under 90% from 15s"},
    "queue_tombstones": {"utilisation": "mean under 80% from 8s", "served": "over 99%"},
    "rack_lost_under_load": {"utilisation": "mean under 95% from 6s", "served": "over 99%"},
    "rolling_restart": {"availability": "over 99%"},
    "catching_up": {"pending_hints": "none", "availability": "at least 100%"},
    "repair_under_load": {"utilisation": ["mean under 90% from 30s until 36s", "mean under 80% from 37s"]},
}


def load(name):
    return Experiment.load(FOLDER / f"{name}.yaml")


@pytest.mark.parametrize("name", NAMES)
def test_example_turns_out_as_it_expects(name):
    outcome = run(load(name), explain=False)
    assert outcome.experiment.expectations
    assert surprises(outcome) == []
    assert outcome.troubled_steps == []


@pytest.mark.parametrize("name", NAMES)
def test_the_cure_that_an_example_names_works(name):
    experiment = load(name)
    assert surprises(run(experiment.vary(cure(experiment) | {"expect": CURED[name]}), explain=False)) == []


@pytest.mark.parametrize("name", NAMES)
def test_the_manual_lists_each_example_with_its_cure(name):
    lines = (ROOT / "docs" / "load.md").read_text().splitlines()
    (row,) = [line for line in lines if line.startswith("|") and f"/{name}.yaml)" in line]
    written = re.findall(r"`--set (\S+?)=(\S+)`", (FOLDER / f"{name}.yaml").read_text())
    assert re.findall(r"`(\S+?)=(\S+)`", row) == written
