"""Keeps materialized views up to date, as Cassandra does. The coordinator of a write plays no part.

Each replica of the base table works out the view's updates from its own copy of the row (`storage.views`).
It puts them in its own batchlog, and sends each to one replica of the view, with which it is *paired*
(`replication`). The client's consistency level does not wait for them. `builder` does the same for the rows
that were there before the view.

Nothing ever compares a view with its base. So a view *drifts* if an update is lost after its base row was
stored, and a repair of the base mends it only where a replica of the base lacked the row too.
"""
