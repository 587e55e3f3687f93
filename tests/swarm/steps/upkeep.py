"""The commands that look after the data, and those that change the topology."""

from tests.swarm.features import option, step
from tests.swarm.steps.faults import kill_nodes

CHOSEN_TOKENS = option("chosen tokens")
FORCE = option("forced decommission")

_MOST_NODES = 7


def _upkeep(step, command):
    node, view = step.coordinator()
    scope = step.choose([None, step.choose([None, *view.keyspaces, *view.tables])])
    step.command(command, scope, node=step.choose((None, node)))


@step("upkeep")
def flush(step):
    _upkeep(step, "flush")


@step("upkeep")
def compact(step):
    _upkeep(step, "compact")


@step("upkeep")
def cleanup(step):
    _upkeep(step, "cleanup")


@step("upkeep", weight=0.5)
def partial_repair(step):
    _upkeep(step, "repair")


@step("upkeep")
def repair(step):
    began = step.cluster.time
    if step.command("repair"):
        step.model.copies.repaired(began)


@step("topology", weight=2)
def add(step):
    cluster = step.cluster
    if len(cluster.nodes) < _MOST_NODES:
        beside = cluster.endpoints[step.choose(cluster.nodes)].member
        tokens = [step.random.getrandbits(63) - 2**62] if step.maybe(CHOSEN_TOKENS) else []
        step.command("add", datacenter=beside.datacenter, rack=beside.rack, tokens=tokens)


def _spare(step, nodes):
    """One that is not the last of its datacenter."""
    datacenters = [each.member.datacenter for each in step.cluster.membership.serving().endpoints]
    return step.choose(node for node in nodes if datacenters.count(step.model.datacenters[node]) > 1)


@step("topology", weight=2)
def decommission(step):
    node, copies = _spare(step, step.awake()), step.model.copies
    ring = step.cluster.membership
    if ring.is_changing:
        return
    smaller = type(ring)(tuple(each for each in ring.endpoints if each.name != node))

    def has_no_heir(write):
        return copies.replicas(write.table, write.key, [smaller]) <= copies.replicas(write.table, write.key)

    copies.destroy(node, "decommission with no heir", has_no_heir)
    step.model.lose_schema(node)
    step.command("decommission", node, force=step.maybe(FORCE, 0.8))


def _take_out(step, command):
    cluster = step.cluster
    node = _spare(step, [node for node in cluster.nodes if not cluster.is_running(node)] or cluster.nodes)
    if cluster.is_running(node):
        kill_nodes(step, [node])
    step.model.lose_disk(node, command)
    step.command(command, node)


@step("topology")
def remove(step):
    _take_out(step, "remove")


@step("topology")
def replace(step):
    _take_out(step, "replace")
