"""Judges each query of a data model, from the plan that a node would make of it.

`query_list` goes through the user's statements, and `judge` gives each its `verdict`. `trial` plans the query
and binds it to made-up values from `samples`. From that trial, `reach` counts the nodes and `side_effects`
finds the reads and tombstones of a write. For a query that is refused or must filter, `reasons` says why, and
`remedies` offers each key or index against which a new trial succeeds.
"""
