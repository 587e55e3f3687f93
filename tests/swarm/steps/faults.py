"""Faults, their ends, and the passing of time. Each tells the model what it destroys before it strikes."""

from math import inf
from typing import get_args

from ringlab.host.faults.kinds import KINDS, KINDS_WITHOUT_TABLE
from ringlab.model.switches import SwitchName
from tests.swarm.features import step

_LONGEST_TIMEOUT = 15  # Seconds, within which a node finishes or gives up what it has begun.


def kill_nodes(step, nodes, power_loss=False):
    for node in nodes:
        _lose_memory(step, node, power_loss)
    if power_loss:
        step.run.expected_in_logs.add("torn|damaged|corrupt")
    step.command("kill", nodes, power_loss=power_loss)


def stop_nodes(step, nodes):
    """A node flushes as it stops, unless its disk is full or another step kills it first."""
    step.command("stop", nodes)
    for node in nodes:
        if node in step.run.full_disks:
            _lose_memory(step, node)


def _lose_memory(step, node, power_loss=False):
    cluster = step.cluster
    # A paused node saves nothing, so its last period is the one before the pause. A full disk saves nothing.
    last_awake = step.run.paused_at[node] if cluster.is_paused(node) else cluster.time
    step.model.copies.crash(node, -inf if node in step.run.full_disks else last_awake, power_loss)


def _running(step):
    return step.some(list(filter(step.cluster.is_running, step.cluster.nodes)), most=3)


@step("fault", weight=3)
def kill(step):
    kill_nodes(step, _running(step))


@step("fault")
def power_loss(step):
    kill_nodes(step, _running(step), power_loss=True)


@step("fault")
def stop(step):
    stop_nodes(step, _running(step))


@step("fault")
def restart(step):
    kill_nodes(step, nodes := _running(step))
    step.command("start", nodes)


@step("fault")
def pause(step):
    node = step.choose(step.awake())
    step.run.paused_at[node] = step.cluster.time
    step.command("pause", node)


@step("fault", weight=4)
def partition(step):
    step.command("partition", step.some(step.cluster.nodes))


@step("fault")
def one_way_partition(step):
    nodes = step.cluster.nodes
    node = step.choose(nodes)
    sides = [node], step.some([other for other in nodes if other != node], most=4)
    step.command("partition", *step.random.sample(sides, 2), one_way=True)


def _table_name(step):
    name = step.choose(step.coordinator()[1].tables.values()).name
    return step.choose((name, name.partition(".")[2]))


def _link(step, **effect):
    ends = step.random.sample([step.choose(step.cluster.nodes), "all"], 2)
    if step.random.random() < 0.7:
        effect["kind"] = step.some(["mutation", *KINDS], most=4)
    if step.random.random() < 0.2:
        effect["next"] = step.random.randint(1, 5)
    if step.random.random() < 0.2:
        effect["skip"] = step.random.randint(1, 5)
    if step.random.random() < 0.2 and not set(effect.get("kind", ())) & set(KINDS_WITHOUT_TABLE):
        effect["table"] = _table_name(step)
    step.command("link", *ends, both_ways=step.random.random() < 0.3, **effect)


@step("fault")
def black_hole(step):
    if step.random.random() < 0.5:
        step.command("partition", step.some(step.cluster.nodes), black_hole=True)
    else:
        step.command(
            "link", *step.random.sample([step.choose(step.cluster.nodes), "all"], 2), black_hole=True
        )


@step("fault")
def lose_packets(step):
    ends = step.random.sample([step.choose(step.cluster.nodes), "all"], 2)
    step.command(
        "link", *ends, packet_loss=step.choose((0.05, 0.3, 0.7)), both_ways=step.random.random() < 0.5
    )


@step("fault")
def lose_messages(step):
    _link(step, loss=step.choose((0.2, 0.5, 1)))


@step("fault")
def delay_messages(step):
    _link(step, delay=step.choose(("5ms", "1ms..50ms", "100ms..1s", "3s")))


@step("fault")
def duplicate_messages(step):
    _link(step, duplicate=step.choose((0.5, 1)))


@step("fault")
def reorder_messages(step):
    _link(step, reorder=0.5)


@step("fault")
def hold_messages(step):
    _link(step, hold=True)


@step("fault")
def client_link(step):
    ends = step.random.sample([step.choose(step.cluster.nodes), "client"], 2)
    options = step.choose(({"loss": 1}, {"reset": True}, {"delay": "50ms"}))
    if step.random.random() < 0.3:
        options["statement"] = step.choose(("insert into", "UPDATE * SET", "select * where", " if ", "TABLE"))
    if step.random.random() < 0.2:
        options["table"] = _table_name(step)
    step.command("link", *ends, skip=step.choose((0, 0, 1, 3)), next=2, **options)


@step("fault")
def clock_skew(step):
    skew = step.choose((-60, -2, 2, 60))
    step.model.skew = max(step.model.skew, abs(skew))
    step.command("clock", step.choose(step.cluster.nodes), skew=skew)


@step("fault", weight=0.5)
def clock_drift(step):
    step.model.skew = max(step.model.skew, 30)  # It would take 3,000 seconds to drift further.
    step.command("clock", step.choose(step.cluster.nodes), drift=step.choose((-0.01, 0.01)))


@step("fault")
def slow_disk(step):
    step.command("disk", step.choose(step.cluster.nodes), slow=step.choose(("5ms", "200ms")))


@step("fault")
def full_disk(step):
    step.run.full_disks.add(node := step.choose(step.cluster.nodes))
    step.run.expected_in_logs.add("No space left")
    step.command("disk", node, full=True)


@step("fault")
def corrupt_disk(step):
    node, view = step.coordinator()
    table = step.choose(view.tables.values())
    step.run.expected_in_logs.add("damaged|corrupt|checksum")
    # It flushes first, so it may also hit what is written while it runs.
    for moment in ("before", "after"):
        step.model.copies.destroy(node, "corruption", lambda write: write.table.stem == table.stem)
        if moment == "before":
            step.command("disk", node, corrupt=table.name)


@step("fault", weight=1.5)
def wipe_disk(step):
    node = step.choose(step.cluster.nodes)
    step.model.lose_disk(node, "wipe")
    step.model.views.wipe(node)
    began, steps_begun = step.cluster.time, step.run.steps_begun
    step.command("disk", node, wipe=True)
    # Another step may have started the node and written to it, before the command killed it again to wipe it.
    if step.run.steps_begun > steps_begun:
        step.model.prolong_disk_loss(node, "wipe", began)


def _switch(step, command):
    what, options = step.choose(get_args(SwitchName)), {}
    if what == "handoff" and step.random.random() < 0.5:
        options["datacenter"] = step.choose(
            each.member.datacenter for each in step.cluster.endpoints.values()
        )
    if what == "autocompaction" and step.random.random() < 0.5:
        options["tables"] = step.choose(step.coordinator()[1].tables.values()).name
    step.command(command, what, step.some(step.awake()), **options)


@step("fault", weight=2)
def disable(step):
    _switch(step, "disable")


@step("fault", weight=0.5)
def drain(step):
    step.command("drain", step.choose(step.awake()))


@step("recovery", weight=0.5)
def enable(step):
    _switch(step, "enable")


@step("recovery", weight=2, always=True)
def heal(step):
    step.command("heal")


@step("recovery")
def heal_and_settle(step):
    step.command("heal")
    step.command("sleep", _LONGEST_TIMEOUT)
    if step.is_alone:
        step.model.calm()
        step.run.full_disks.clear()


@step("recovery")
def heal_one(step):
    fault = step.choose(step.cluster.faults())
    step.command("heal", fault.id)
    if fault.kind == "stopped" and fault.id in step.run.full_disks:  # It was stopped, and started again.
        _lose_memory(step, fault.id)


@step("recovery")
def start(step):
    step.command("start", step.choose(fault.id for fault in step.cluster.faults() if fault.kind == "down"))


@step("recovery", weight=0.5)
def release(step):
    if not any("hold" in fault.description for fault in step.cluster.faults()):
        hold_messages(step)
        step.command("sleep", 1)
    step.command("release")


@step("time", weight=2, always=True)
def sleep(step):
    step.command("sleep", step.choose((0.01, 1, 3, 12, 25)))


@step("time")
def advance(step):
    step.command("advance", step.choose(("1h", "4h", "11d")))
