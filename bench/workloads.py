"""The requests that both sides repeat. `client/workloads.go` has the code of each, under the same name."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Workload:
    title: str
    in_flight: int = 128  # Under load. Fewer of the heavy requests saturate a cluster.
    is_scan: bool = False  # It filters or groups, and so one client has the higher target.


WORKLOADS = {
    "read": Workload("Read a row"),
    "read-literals": Workload("Read with literals"),
    "read-masked": Workload("Read through `mask_inner`"),
    "read-map": Workload("Read a 100-entry map", 32),
    "read-10": Workload("Read 10 rows"),
    "read-1000": Workload("Read 1,000 rows", 16),
    "read-json": Workload("`SELECT JSON`, 100 rows", 32),
    "filter": Workload("Filter 10,000 rows", 8, is_scan=True),
    "group-prefix": Workload("`GROUP BY` a clustering prefix, 1,000 rows", 16, is_scan=True),
    "index-equal": Workload("Indexed equality, 10 rows", 32),
    "index-range": Workload("Indexed range, `LIMIT 20`", 32),
    "nearest": Workload("Nearest 10 of 2,000 vectors, `ONE`", 32),
    "write": Workload("Write a row"),
    "write-literals": Workload("Write with literals"),
    "write-map": Workload("Write a 100-entry map", 32),
    "write-indexed": Workload("Write to an index"),
    "write-viewed": Workload("Write under a view", 32),
    "batch": Workload("Logged batch of 10", 32),
    "counter": Workload("Counter"),
    "transaction": Workload("Transaction", 32),
}
