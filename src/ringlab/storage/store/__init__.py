"""The storage engine's interface: the rest of a node reads and writes only through `Store`.

`store` starts and stops the engine, and serves reads and streams. `tables` keeps the set of tables, `writes`
logs and applies mutations, and `upkeep` has what operators and repairs ask for.
"""

from ringlab.storage.gathering.row_by_row import LocalRead
from ringlab.storage.reader import read_partitions
from ringlab.storage.store.store import Store
from ringlab.storage.store.tables import HIDDEN_KEYSPACE

__all__ = ["HIDDEN_KEYSPACE", "LocalRead", "Store", "read_partitions"]
