"""Gives each expression a type, and compiles it to a function of the bound values.

A literal or a marker has no type of its own. It takes the type of its *receiver*, Cassandra's word for what
the value is given to: a column, a function's parameter, or a part of a collection. `terms` does the
compiling. `inference` finds types and chooses among overloads. `collection_literals` and `receivers` find the
receivers inside collections, tuples and user-defined types. `masks` checks a column's MASKED WITH. `lifting`
takes the terms with literals out of a plan, so that statements can share it.
"""
