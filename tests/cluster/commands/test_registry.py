"""A command is declared once. These tests name whatever a new command or fault has left out."""

import inspect
import pkgutil
import re
from dataclasses import MISSING, FrozenInstanceError, fields, replace
from importlib import import_module
from random import Random
from typing import get_args, get_type_hints

import pytest

from ringlab import Simulation
from ringlab.cluster import commands
from ringlab.cluster.api import ClusterCommands
from ringlab.cluster.commands.base import Command
from ringlab.cluster.commands.effects import Effect
from ringlab.cluster.commands.registry import COMMANDS
from ringlab.config.cluster_file import spec_of
from ringlab.host.faults.kinds import Fault, StandingFault
from ringlab.lab.experiment.incident import Incident
from ringlab.lab.experiment.random_faults import KINDS, RandomFaults
from ringlab.lab.experiment.timeline import parse_closing_step, parse_steps
from ringlab.util.user_errors import UsageError
from ringlab.web.commands import BUTTONS
from tests.support.paths import ROOT


def test_every_command_is_in_the_registry_under_a_name_of_its_own():
    modules = [
        import_module(each.name) for each in pkgutil.walk_packages(commands.__path__, f"{commands.__name__}.")
    ]
    classes = {each for module in modules for _, each in inspect.getmembers(module, inspect.isclass)}
    runnable = {each for each in classes if issubclass(each, Command) and not inspect.isabstract(each)}
    assert runnable == set(COMMANDS.values())
    assert len(KINDS) == sum(len(command.draws) for command in runnable)


def test_every_standing_fault_can_be_stored_and_applied():
    assert set(StandingFault.__subclasses__()) == set(get_args(Fault)), "add the new fault to `Fault`"
    assert all(fault.apply is not StandingFault.apply for fault in get_args(Fault)), "write its `apply`"


def test_a_host_keeps_the_conditions_of_the_faults_that_stand():
    with Simulation(nodes=2) as cluster:
        hosts = [cluster.backend.machines[node].host for node in cluster.nodes]
        cluster.disk("n2", full=True)
        assert [host.conditions.disk_is_full for host in hosts] == [False, True]
        cluster.heal()
        assert [host.conditions.disk_is_full for host in hosts] == [False, False]


@pytest.mark.parametrize("name", COMMANDS)
def test_a_method_takes_the_fields_of_its_command_and_passes_each_on(name):
    command, method = COMMANDS[name], inspect.unwrap(getattr(ClusterCommands, name))
    _, *parameters = inspect.signature(method).parameters.values()
    declared, hints = (
        {each.name: each for each in fields(command)},
        get_type_hints(command, include_extras=True),
    )
    assert {each.name for each in parameters} == declared.keys()
    positional = [each.name for each in parameters if each.kind is not each.KEYWORD_ONLY]
    assert positional == [field for field, each in command.parameters.items() if each.positional]
    for each in parameters:
        if each.kind is each.VAR_POSITIONAL:
            assert command.parameters[each.name].many and get_args(hints[each.name]) == (each.annotation,)
        else:
            default = MISSING if each.default is each.empty else each.default
            assert (each.annotation, default) == (hints[each.name], declared[each.name].default)

    class Recording:
        def perform(self, command):
            self.command = command

    method(recording := Recording(), *positional, **{field: field for field in declared.keys() - positional})
    many = {each.name: (each.name,) for each in parameters if each.kind is each.VAR_POSITIONAL}
    assert recording.command == command(**{field: field for field in declared} | many)


@pytest.mark.parametrize("name", [name for name, command in COMMANDS.items() if command.leaves])
def test_a_fault_declares_its_effects_and_can_be_drawn(name):
    command = COMMANDS[name]
    assert command.draws, f"{name} leaves a fault, so it needs `draws`"
    for draw in command.draws.values():
        assert command(**draw.fields(Random(0), ["n1", "n2"])).effects, (
            f"{name} needs an `effect`. If none is true of it, add one in cluster/commands/effects.py"
        )


def test_every_option_of_a_link_or_a_disk_says_what_it_does():
    without = {
        field
        for name in ("link", "disk")
        for field, each in COMMANDS[name].parameters.items()
        if not each.effect
    }
    assert without == {
        "source",
        "target",
        "kind",
        "table",
        "statement",
        "skip",
        "next",
        "both_ways",
        "targets",
    }


@pytest.mark.parametrize("kind", KINDS)
def test_a_drawn_step_survives_being_written_to_a_file(kind):
    step = next(RandomFaults([kind], 1, (1, 2), 0, 9).draw(Random(1), ["n1", "n2", "n3"]))
    assert parse_steps(step.written(), (), end=9, room=1) == [step]


@pytest.mark.parametrize("token", [-5, "-5"])
def test_each_value_of_a_step_is_read_as_its_own_field_says(token):
    step = parse_closing_step({"move": ["n1", token]}, ())
    assert step.command == COMMANDS["move"](node="n1", token=-5)
    with Simulation(nodes=2, num_tokens=1) as cluster:
        step.perform(cluster, cluster.execute)
        assert list(cluster.status()[0].tokens) == [-5]


def test_a_seed_draws_the_faults_that_it_always_has():
    steps = RandomFaults.parse(None, (), spec_of({"nodes": 3}).members, end=40).draw(
        Random(1), ["n1", "n2", "n3"]
    )
    assert [f"{step.at} {step} {step.lasts}" for step in steps] == [
        "1.344 pause n2 3.296",
        "8.954 compact (node n3) None",
        "12.75 link n2 -> n1,n3 (loss 30%, both ways) 1.845",
        "19.708 link n3 -> n1,n2 (duplicate 20%) 7.494",
        "20.014 kill n1 6.846",
        "29.405 disk n2 (slow 3s) 7.178",
        "29.695 link n3 -> n1,n2 (delay exp(5ms)) 7.873",
        "32.004 link n1 -> n2,n3 (delay 10ms..200ms, both ways) 7.849",
        "33.863 link n3 -> n1,n2 (reorder 80%, both ways) 2.088",
        "36.897 compact (node n3) None",
    ]


def test_the_page_has_a_control_for_each_button():
    page = (ROOT / "src/ringlab/web/static/index.html").read_text()
    assert set(re.findall(r'data-command="(\w+)"', page)) == set(BUTTONS)
    assert all(command.of_button.__func__ is not Command.of_button.__func__ for command in BUTTONS.values())


def test_an_incident_knows_the_nodes_that_its_targets_stood_for():
    def performed(**written):
        incident = Incident(parse_closing_step(written, ()), 0)
        incident.perform(cluster, cluster.execute)
        return incident

    with Simulation(nodes=2) as cluster:
        link = performed(link=["n1", "datacenter1"], loss=1, kind="read-repair")
        cluster.add()
        kill = performed(kill="datacenter1")
    assert link.touches("n1", "n2", "read_repair") and not link.touches("n1", "n2", "read")
    assert not link.touches("n1", "n3", "read_repair")
    assert kill.strikes("n3", Effect.CRASHES) and not kill.strikes("n3", Effect.LOSES_UNSYNCED)


def test_text_is_refused_for_a_list_of_values_rather_than_read_letter_by_letter():
    with Simulation(nodes=2) as cluster:
        faults = [cluster.partition("n1"), cluster.partition("n2")]
        with pytest.raises(UsageError, match="faults: expected a list"):
            cluster.perform(COMMANDS["heal"](faults="12"))
        assert cluster.faults() == faults


def test_a_command_is_a_frozen_value():
    kill, stop = COMMANDS["kill"], COMMANDS["stop"]
    command = kill(targets=("n1",))
    assert {command, kill(power_loss=False, targets=("n1",))} == {command}
    assert command not in (stop(targets=("n1",)), replace(command, power_loss=True))
    assert repr(command) == "KillCommand(targets=('n1',), power_loss=False)"
    with pytest.raises(FrozenInstanceError):
        command.power_loss = True
    for wrong, given in ("targets", {}), ("force", {"targets": (), "force": True}):
        with pytest.raises(TypeError, match=wrong):
            kill(**given)
