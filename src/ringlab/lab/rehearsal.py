"""Finding an experiment's mistakes before it runs, by walking through it on an idle simulated cluster.

So the rules for statements, targets and options are the cluster's own, and are written once.
"""

from typing import TYPE_CHECKING

from ringlab.cluster.errors import ClusterError, UsageError
from ringlab.cluster.simulation import Simulation
from ringlab.cluster.spec_values import SpecError, suggestion
from ringlab.lab.workloads import KEYSPACE
from ringlab.model.errors import ReplicaError, RequestError, TruncateError, Unavailable

if TYPE_CHECKING:
    from ringlab.lab.experiment import Experiment


def rehearse(experiment: "Experiment") -> None:
    with Simulation(experiment.cluster) as cluster:
        for number, (cql, key) in enumerate(experiment.schema):
            try:
                cluster.execute(cql)
            except (RequestError, UsageError) as error:
                raise SpecError(str(error), key) from None
            if number == 0:
                cluster.execute(f"USE {KEYSPACE}")
        experiment.workload.prepare(cluster.schema(), experiment.cluster.strict)
        members = {member.name: member.datacenter for member in experiment.cluster.members}

        for step in [*sorted(experiment.steps, key=lambda step: step.at), *experiment.closing]:
            if step.command == "call":
                break  # It might do anything, so what follows cannot be judged.
            try:
                undo = step.perform(cluster, cluster.execute)
                if undo and step.lasts is not None and step.command not in ("kill", "stop"):
                    undo()
            except (Unavailable, ReplicaError, TruncateError):
                continue
            except (UsageError, RequestError) as error:
                raise SpecError(str(error), (*step.key, step.command)) from None
            except ClusterError:
                continue  # Whether it can be done depends on timing. The run will say.
            finally:
                members |= {name: each.member.datacenter for name, each in cluster.endpoints.items()}

    for client in experiment.clients:
        for name, value, known in (
            ("node", client.node, members),
            ("datacenter", client.datacenter, members.values()),
        ):
            if value is not None and value not in known:
                raise SpecError(
                    f"there is no such {name}; {suggestion(value, sorted(set(known)))}", (*client.key, name)
                )
        if client.read == "ANY" or client.write.endswith("SERIAL"):
            raise SpecError("ANY is only for writes, and the serial levels are only for reads", client.key)
    for number, planned in enumerate(experiment.operations or ()):
        if planned.node and planned.node not in members and not experiment.chaos:
            raise SpecError("there is no such node", ("operations", number, "node"))
