"""The commands that look after the data, and those that change the topology."""

from ringlab.nodetool import nodetool
from tests.swarm.failure import Failure
from tests.swarm.features import option, step
from tests.swarm.step import Skip
from tests.swarm.steps.faults import kill_nodes

CHOSEN_TOKENS = option("chosen tokens")
FORCE = option("forced decommission")

_JOINS = {
    option("joining later"): {"join": False},
    option("write survey"): {"write_survey": True},
    option("no bootstrap"): {"bootstrap": False},
}

_NODETOOL_LINES = (
    *("status", "ring", "info", "describecluster", "describering system_distributed", "gossipinfo"),
    *("tablestats", "tablehistograms", "tpstats", "netstats", "compactionstats", "listsnapshots"),
)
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
def look_with_nodetool(step):
    """These only look, so they may fail as a command does, but must never raise."""
    words = step.choose(_NODETOOL_LINES).split()
    if not nodetool(step.cluster, step.choose(step.awake()), words).status:
        step.succeed()


@step("upkeep", weight=0.5)
def refresh_size_estimates(step):
    step.command("refresh_size_estimates", node=step.choose(step.awake()))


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
        how = _JOINS.get(step.pick(_JOINS, None) if step.random.random() < 0.4 else None, {})
        if "bootstrap" in how:
            step.model.copies.is_strict = False
        step.command("add", datacenter=beside.datacenter, rack=beside.rack, tokens=tokens, **how)


def finish_join(step, node):
    """Takes a node that is not yet a replica as far as it can go."""
    if step.cluster.membership.status(node) != "gossip-only":
        step.command("resume_bootstrap", node)
    return step.cluster.membership.status(node) == "normal" or step.command("join", node)


@step("topology", weight=2)
def join(step):
    if not step.cluster.backend.inventory.newcomers and len(step.cluster.nodes) < _MOST_NODES:
        step.command("add", join=False)
    waiting = [node for node in step.awake() if node in step.cluster.backend.inventory.newcomers]
    finish_join(step, step.choose(waiting))


@step("topology")
def move(step):
    cluster = step.cluster
    node = step.choose(node for node in step.awake() if len(cluster.endpoints[node].member.tokens) == 1)
    if cluster.membership.changes:
        raise Skip
    step.command("move", node, step.random.getrandbits(63) - 2**62)


@step("topology")
def rebuild(step):
    source = step.choose([None, *step.cluster.membership.ring.node_counts])
    step.command("rebuild", step.choose(step.awake()), source=source)


@step("topology")
def replace_at_the_same_address(step):
    cluster = step.cluster
    node = _spare(step, cluster.nodes)
    if cluster.backend.inventory.newcomers or cluster.membership.changes or not step.is_alone:
        raise Skip
    if cluster.is_running(node):
        kill_nodes(step, [node])
    step.model.catch_up()
    step.model.lose_disk(node, "replace")
    step.model.views.wipe(node)
    if step.command("disk", node, lose=True):
        step.command("replace", node, same_address=True)


def _spare(step, nodes):
    """One that is not the last of its datacenter."""
    datacenters = [each.member.datacenter for each in step.cluster.membership.serving().endpoints]
    nodes = [node for node in nodes if node in step.cluster.membership.ring.members]
    return step.choose(node for node in nodes if datacenters.count(step.model.datacenters[node]) > 1)


@step("topology", weight=2)
def decommission(step):
    node, copies = _spare(step, step.awake()), step.model.copies
    before = step.cluster.membership
    if before.changes:
        raise Skip

    def has_no_heir(write):
        """The node streams by the replication that it knows, which its peers may not have heard of."""
        keyspace, after = write.table.keyspace_id, step.cluster.membership.ring
        return any(
            copies.replicas(write.table, write.key, [after], [strategy])
            < copies.replicas(write.table, write.key, [before.ring], [strategy])
            for strategy in (*in_force.get(keyspace, ()), *copies.strategies[keyspace])
        )

    in_force = {keyspace: tuple(strategies) for keyspace, strategies in copies.strategies.items()}
    step.model.expect_departure(node, "decommission with no heir", has_no_heir)
    step.command("decommission", node, force=step.maybe(FORCE, 0.8))


def _take_out(step, command, **options):
    cluster = step.cluster
    node = _spare(step, [node for node in cluster.nodes if not cluster.is_running(node)] or cluster.nodes)
    if cluster.membership.changes:
        raise Skip
    if cluster.is_running(node):
        kill_nodes(step, [node])
    step.model.expect_departure(node, command)
    return step.command(command, node, **options)


@step("topology")
def remove(step):
    _take_out(step, "remove")


@step("topology")
def remove_and_rejoin(step):
    if not step.is_alone:
        raise Skip
    if _take_out(step, "remove", keep=True):
        step.model.copies.is_strict = False  # It takes its ranges back with no stream.
        step.command("start", step.result.left)


@step("topology")
def replace(step):
    _take_out(step, "replace")


@step("topology")
def take_out_one_of_two_dead(step):
    """With three replicas and no other fault, every range has a live replica, so it must succeed."""
    cluster, model = step.cluster, step.model
    if len(cluster.nodes) < 4 or len(set(model.datacenters.values())) > 1:
        raise Skip
    step.command("heal")
    step.command("sleep", 5)
    if cluster.backend.inventory.newcomers:
        raise Skip
    kill_nodes(step, step.random.sample(cluster.nodes, 2))
    step.command("sleep", 60)  # The others must first convict them.
    is_sound = "corrupt_disk" not in step.run.succeeded and model.views.agree()
    strategies = [each for some in model.copies.strategies.values() for each in some]
    must_succeed = is_sound and all(each.replication_factor >= 3 for each in strategies)
    if not _take_out(step, step.choose(("remove", "replace"))) and must_succeed and step.is_alone:
        raise Failure("a dead node cannot be taken out", step.run.lines[-1])
