"""`ringlab exec --chaos`."""

import shlex
from itertools import islice, takewhile
from queue import Queue

import pytest
import typer.main

from ringlab import Simulation
from ringlab.cli.app import build
from ringlab.cluster.commands.faults.outages import KillCommand, PauseCommand, ResumeCommand
from ringlab.lab.experiment.timeline import TimelineStep
from ringlab.lab.running.chaos import chaos, chaos_kinds, chaos_steps
from ringlab.util.user_errors import UsageError

NODES = ["n1", "n2", "n3"]


def parsed(line):
    command = typer.main.get_command(build("exec")).commands["exec"]
    found = command.make_context("exec", shlex.split(line)).params
    return found["chaos"], " ".join(found["command"])


@pytest.mark.parametrize(
    "line", ["--chaos 7 -- a --chaos", "--chaos=7 -- a --chaos", "-n 1 --chaos 7 a --chaos"]
)
def test_a_seed_can_be_given(line):
    assert parsed(line) == (7, "a --chaos")


@pytest.mark.parametrize(
    "line", ["--chaos -- a 7", "--chaos a 7", "--chaos -n 1 -- a 7", "-n1 --chaos -- a 7"]
)
def test_or_is_chosen(line):
    seeds, commands = zip(*(parsed(line) for _ in range(4)), strict=True)
    assert len(set(seeds)) > 1 and set(commands) == {"a 7"}


def test_the_commands_own_options_are_left_alone():
    assert parsed("-n 1 a --chaos") == (None, "a --chaos")


@pytest.mark.parametrize("nodes", [NODES, ["n1"]], ids=len)
def test_the_schedule_suits_a_command_of_a_second_or_of_hours(nodes):
    kinds = chaos_kinds([], len(nodes))
    assert all(next(chaos_steps(seed, kinds, nodes)).at <= 1 for seed in range(50))
    steps = list(takewhile(lambda step: step.at < 2 * 3600, chaos_steps(7, kinds, nodes)))
    times = [step.at for step in steps]
    assert times == sorted(times) and times[-1] > 2 * 3600 - 5
    assert max(step.lasts for step in steps) > 30
    assert (
        list(islice(chaos_steps(7, kinds, nodes), 9))
        == steps[:9]
        != list(islice(chaos_steps(8, kinds, nodes), 9))
    )


def test_the_kinds_can_be_narrowed():
    kinds = chaos_kinds(["partition,KILL", "kill"], 3)
    assert kinds == ["kill", "partition"]
    assert {step.command.name for step in islice(chaos_steps(1, kinds, NODES), 50)} == {*kinds}


@pytest.mark.parametrize(
    ("kind", "message"), [("kil", "did you mean kill"), ("loss", "two nodes"), ("add", "would add nodes")]
)
def test_kinds_that_cannot_be_played_are_refused(kind, message):
    with pytest.raises(UsageError, match=message):
        chaos_kinds([kind], 1)


def test_a_refused_fault_does_not_end_the_schedule():
    steps = [
        TimelineStep(0, ResumeCommand(targets=["n1"]), frozenset({"targets"})),
        TimelineStep(0, PauseCommand(targets=["n1"]), frozenset({"targets"}), 3600),
        TimelineStep(0, KillCommand(targets=["n1"]), frozenset({"targets"}), 0.1),
        TimelineStep(0, PauseCommand(targets=["n2"]), frozenset({"targets"}), 3600),
    ]
    said = Queue()
    with Simulation(nodes=2) as cluster:
        with chaos(cluster, iter(steps), said.put):
            lines = [said.get(timeout=30).split("s  ")[1] for _ in range(6)]
        assert cluster.faults() == []
    assert set(lines) == {
        "resume n1 could not be done: n1 is not paused",
        "pause n1 for 3600.0s",
        "kill n1 for 0.1s",
        "ended early: pause n1",
        "pause n2 for 3600.0s",
        "healed: kill n1",
    }
