"""A fast path for the reads with which a driver learns the whole schema, each time that it connects.

The rows about a keyspace are kept until it changes. Most are about the system keyspaces, which seldom do.
"""

import re
from weakref import WeakKeyDictionary

from ringlab.cql.plans import Binding
from ringlab.cql.select.statement import Select
from ringlab.host.events import FIRST_TRACED
from ringlab.model.results import Rows, Values
from ringlab.model.schema.tables import Keyspace
from ringlab.node.cluster_view import cluster_view
from ringlab.node.services import Services
from ringlab.node.statements import QueryOptions
from ringlab.node.system_tables import partitions
from ringlab.ring.token import token_of

_WHOLE_TABLE = re.compile(r"SELECT \* (?:FROM|from) system_(?:virtual_)?schema\.\w+")
_MOST_ROWS = 5_000  # A larger result is left to the pager, which limits its memory.

# By the keyspace that they describe, and then by the id of their system table.
_kept: WeakKeyDictionary[Keyspace, dict[bytes, list[Values]]] = WeakKeyDictionary()


def fast_path_whole_table(
    cql: str, plan: Select, binding: Binding, options: QueryOptions, services: Services
) -> Rows | None:
    """Returns the answer to an untraced `SELECT *` that fits in one page, and None for any other read."""
    if options.trace >= FIRST_TRACED or options.paging_state is not None or not _WHOLE_TABLE.fullmatch(cql):
        return None
    most = min(options.page_size, _MOST_ROWS) if options.page_size > 0 else _MOST_ROWS
    by_key = {name.encode(): keyspace for name, keyspace in services.schema.current.keyspaces.items()}
    rows: list[Values] = []
    for key in sorted(by_key, key=lambda key: (token_of(key), key)):
        kept = _kept.setdefault(by_key[key], {})
        if plan.table.id not in kept:
            found = [row for each in partitions(plan.table, cluster_view(services), key) for row in each.rows]
            kept[plan.table.id] = (
                list(plan.projection.rows([key] * len(found), found, binding)) if found else []
            )
        rows += kept[plan.table.id]
        if len(rows) >= most:
            return None
    return Rows(plan.columns, rows)
