"""Keyspaces, tables and types, and how nodes come to agree on them.

Queries use a `Schema`, an immutable snapshot that `tables` and `table_options` define. Nodes do not exchange
snapshots. They exchange small entries (`definitions`), which merge in any order into a `Catalog` (`catalog`).
`conflicts` decides between entries that claim one name, `build` turns entries into the next snapshot, and
`changes` lists the differences for clients. A change builds only what depends on it, and the parts of a node
follow its `SchemaDiff`, so it costs about the same in a schema of any size.

`map_options` checks the table options that are maps. `system_keyspaces` has the stored system keyspaces.
"""
