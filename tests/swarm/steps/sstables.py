"""Incremental repair, and snapshots."""

from math import inf

from tests.swarm.features import option, setting, step
from tests.swarm.step import Skip

PRIMARY_RANGE = option("repair of primary ranges")


@setting
def auto_snapshot(random):
    return {"settings": {"auto_snapshot": True}}


@step("upkeep")
def incremental_repair(step):
    """It mends every write of which no copy was lost. A lost copy may be of data that counts as repaired."""
    began = step.cluster.time
    if step.command("repair", incremental=True):
        step.model.copies.repaired(began, only=lambda write: write.weakened == -inf)


@step("upkeep", weight=0.5)
def partial_incremental_repair(step):
    node, view = step.coordinator()
    scope = step.choose([None, *view.tables])
    step.command("repair", scope, node=node, incremental=True, primary_range=step.maybe(PRIMARY_RANGE, 0.5))


@step("upkeep", weight=0.3)
def cancel_repair(step):
    step.command("cancel_repair", node=step.choose((None, step.coordinator()[0])))


@step("upkeep")
def snapshot_or_restore(step):
    node, view = step.coordinator()
    taken = [each for each in step.model.snapshots if each[1] == node]
    if not taken or step.random.random() < 0.3:
        table, began = step.choose(view.tables.values()), step.cluster.time
        if not step.command("snapshot", tag := f"s{step.run.steps_begun}", table.name, node=node):
            return
        step.model.snapshots.append((tag, node, table, began))
        taken = step.model.snapshots[-1:]
    tag, _, table, began = step.choose(taken)
    if table.name not in view.tables or view.tables[table.name].id != table.id:
        raise Skip
    step.model.restore(node, table, began)
    step.command("restore", tag, table.name, node=node)
    step.model.restore(node, table, began)
