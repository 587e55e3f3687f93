"""Finds an experiment's mistakes before it runs, by walking through it on an idle simulated cluster.

The cluster itself thus judges the statements, targets and options, and its rules are not written twice.
"""

from contextlib import suppress
from dataclasses import replace
from heapq import heappop, heappush
from itertools import groupby, islice

from ringlab.cluster.commands.effects import Effect
from ringlab.cluster.simulated.simulation import Simulation
from ringlab.config.values import SpecError
from ringlab.cql.planner import plan
from ringlab.lab.experiment.spec import ExperimentSpec
from ringlab.lab.experiment.timeline import FaultIds, active_ids, undo
from ringlab.lab.workload.workloads import KEYSPACE, OwnStatements
from ringlab.model.errors import ReplicaError, RequestError, TruncateError, Unavailable
from ringlab.util.text import suggestion
from ringlab.util.user_errors import ClusterError, UsageError

_MOST_REPETITIONS = 100  # A step that repeats is tried only so often, to keep loading quick.


def dry_run(experiment: ExperimentSpec) -> None:
    with Simulation(experiment.cluster) as cluster:
        for number, (cql, key) in enumerate(experiment.schema):
            try:
                cluster.execute(cql)
            except (RequestError, UsageError) as error:
                raise SpecError(str(error), key) from None
            if number == 0:
                cluster.execute(f"USE {KEYSPACE}")
        experiment.workload.prepare(cluster.schema(), experiment.cluster.strict)
        members = _walk_timeline(experiment, cluster)

    for client in experiment.clients:
        for name, value, known in (
            ("node", client.node, members),
            ("datacenter", client.datacenter, members.values()),
        ):
            if value is not None and value not in known:
                raise SpecError(
                    f"there is no such {name}; {suggestion(value, sorted(set(known)))}", (*client.key, name)
                )
    clients = {client.name: client for client in experiment.clients}
    for number, planned in enumerate(experiment.operations or ()):
        key = ("operations", number)
        if planned.node and planned.node not in members and not experiment.random_faults:
            raise SpecError(f"there is no such node; {suggestion(planned.node, members)}", (*key, "node"))
        if planned.node and (only := clients[planned.client].node) not in (None, planned.node):
            raise SpecError(f"{planned.client} talks only to {only}", (*key, "node"))
        if isinstance(experiment.workload, OwnStatements):
            experiment.workload.require_fit(planned.intent, (*key, "value"))


def _walk_timeline(experiment: ExperimentSpec, cluster: Simulation) -> dict[str, str]:
    """Performs the steps in order. Returns the datacenter of every node that is ever a member."""
    members = {member.name: member.datacenter for member in experiment.cluster.members}
    repetitions = groupby(experiment.steps, key=lambda step: step.key)
    tried = [step for _, same in repetitions for step in islice(same, _MOST_REPETITIONS)]
    steps = sorted(tried, key=lambda step: step.at)
    steps += [replace(step, at=experiment.duration) for step in experiment.closing]
    undoings: list[tuple[float, int, FaultIds]] = []
    schema = cluster.schema()

    def execute(cql: str) -> None:
        nonlocal schema
        try:
            cluster.execute(cql)
            schema = cluster.schema()
        except ClusterError:
            # No node could answer, so the statement is planned here to find its mistakes.
            plan(cql, KEYSPACE, schema, experiment.cluster.strict)

    for order, step in enumerate(steps):
        if step.command.effects & Effect.UNPREDICTABLE:
            break  # A user's function might do anything, so the steps after it cannot be judged.
        left = active_ids(cluster)
        for _, _, faults in undoings:
            faults &= left
        while undoings and undoings[0][0] <= round(step.at, 6):
            with suppress(ClusterError):
                undo(cluster, heappop(undoings)[2])
        try:
            faults = step.perform(cluster, execute)
            if faults and step.lasts is not None:
                heappush(undoings, (round(step.at + step.lasts, 6), order, faults))
        except (Unavailable, ReplicaError, TruncateError):
            pass
        except (UsageError, RequestError) as error:
            raise SpecError(str(error), (*step.key, step.command.name)) from None
        except ClusterError:
            pass  # Whether the step can be done may depend on timing, so the run will report it.
        members |= {name: each.member.datacenter for name, each in cluster.endpoints.items()}
    return members
