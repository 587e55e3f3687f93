"""Column families: Cassandra's older, schema-less API, stored in ordinary tables.

`families` turns each call into CQL, and `json` imports and exports a family's rows.
"""
