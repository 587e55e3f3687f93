"""Makes sure that nodes know every table before a command moves or deletes data by what they know.

A node that has missed a table, or a change of its replication, would stream nothing for it and report
success.
"""

from ringlab.cluster.asking import QUICK, catalog_of, schema_entries, schema_known_to
from ringlab.cluster.backend import Backend
from ringlab.model.schema.tables import Schema
from ringlab.ring.replication import Strategy
from ringlab.sim.disk import MemoryDisk
from ringlab.storage.files.names import SCHEMA_FILE
from ringlab.storage.files.record_log import RecordLog
from ringlab.storage.files.schema_file import logged_changes
from ringlab.util.user_errors import ClusterError

_POLL_S = 0.1


def whole_schema(backend: Backend, ignoring: str | None = None) -> Schema:
    """Merges every node's schema. A node that is not awake may be alone in knowing a table, so its file
    is read.
    """
    awake = backend.awake()
    catalog = catalog_of(*schema_entries(backend, awake))
    others = [node for node in backend.nodes if node != ignoring]
    files = {node: backend.schema_file(node) for node in others if node not in awake}
    if 2 * len(unread := [node for node, file in files.items() if file is None]) > len(others):
        raise ClusterError(f"most nodes cannot be asked for their tables; start {', '.join(unread)}")
    for file in filter(None, files.values()):
        copy = MemoryDisk()  # Reading a log mends a torn tail, and only its node may do that to the file.
        copy.append(SCHEMA_FILE, file)
        for change in logged_changes(RecordLog(copy, SCHEMA_FILE), lambda damage: None):
            catalog.merge(change)
    return catalog.schema


def await_schema(backend: Backend, nodes: list[str], ignoring: str | None = None) -> None:
    """Waits until the nodes have every table and its replication."""
    for _ in range(round(QUICK / _POLL_S)):
        wanted = _layout(whole := whole_schema(backend, ignoring))
        known = {node: _layout(schema_known_to(backend, [node])) for node in nodes}
        if not (nodes := [node for node, layout in known.items() if layout != wanted]):
            return
        backend.sleep(_POLL_S)
    missed = [whole.user_tables[id] for id in wanted if wanted[id] != known[nodes[0]].get(id)]
    about = f" about {missed[0].keyspace}.{missed[0].name}" if missed else ""
    raise ClusterError(
        f"{nodes[0]} cannot get the schema{about} from the nodes that have it, "
        "which are down or cut off; see `ringlab faults`"
    )


def _layout(schema: Schema) -> dict[bytes, Strategy | None]:
    return {id: schema.keyspaces[table.keyspace].strategy for id, table in schema.user_tables.items()}
