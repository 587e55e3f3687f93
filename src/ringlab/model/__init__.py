"""The data model: the values that every other layer passes around. Nothing here does I/O.

Start with `cells`, which defines what a replica stores, and `reconcile`, which merges two versions of it by
last-write-wins. The rest falls into four groups:

- Stored data: `multi_cell` (collections), `counters`, and `codec` (its bytes on disk and between nodes).
- Requests: `read_command`, `consistency`, `results`, `errors`, and `literals` (values for people to read).
- The cluster: `endpoint`, `topology`, `settings` and `credentials`.
- The packages `types` (CQL's types), `schema` (keyspaces and tables) and `vectors` (for searches).
"""
