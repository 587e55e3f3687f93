"""Sets a workload up on simulated nodes, as `scratch` does on a real one."""

from dataclasses import asdict

from ringlab.calibration.workloads import CalibrationWorkload, LoadStatement
from ringlab.cluster.simulated.client import Pending
from ringlab.cluster.simulated.simulation import Simulation
from ringlab.model.capacity.costs import Costs


class SimulatedTable:
    """Warm nodes of one core, with no network's latency before them. Each is a replica of every row."""

    name = "scratch.t"

    def __init__(self, workload: CalibrationWorkload, costs: Costs, nodes: int = 1) -> None:
        hardware = {"cores": 1, "start_time": 0, "warm_up": 0, "cache_hits": 1}
        self.simulation = simulation = Simulation(
            nodes=nodes,
            latency=0,
            settings={"commitlog_sync": "periodic"},
            capacity={"hardware": hardware, "costs": asdict(costs)},
        )
        self._level = "ALL" if nodes > 1 else "LOCAL_ONE"
        replication = {"class": "NetworkTopologyStrategy", "replication_factor": nodes}
        simulation.execute(f"CREATE KEYSPACE scratch WITH replication = {replication}")
        simulation.execute(workload.create(self.name))
        for operation in workload.fill:
            for key in range(workload.partitions):
                self.submit(operation, key).result()
            if workload.is_flushed:
                simulation.flush(self.name)

    def submit(self, operation: LoadStatement, key: int) -> Pending:
        cql = operation.cql.format(table=self.name)
        return self.simulation.submit(cql, operation.values(key), consistency=self._level)

    @property
    def core_time(self) -> float:
        """The total of all nodes, in seconds."""
        return sum(sum(usage.work.values()) for usage in self.simulation.backend.usage().values())
