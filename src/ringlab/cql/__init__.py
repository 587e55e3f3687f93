"""CQL: text -> syntax tree -> checked plan. Nothing here does I/O.

`planner.plan` is the way in. A regex lexer feeds a recursive-descent parser, which has no tables to build
when a node starts. The tree is then checked against the schema, once: names become columns, literals become
wire bytes, and a WHERE becomes keys, slices and filters. A plan is run many times, each with a `Binding`
that holds its values and the clock.

A write is checked by `writes` into `modifications`, whose `operations` and `conditions` each concern one
column. Bound, alone or in a batch, it is an `updates.Update`: what to read first, and then what to write.

Cassandra's refusals come in Cassandra's order and words. The departures:

- Unless `strict`, a leading part of a composite partition key may be queried with = or IN, or grouped by.
  Such a plan warns that Cassandra refuses it.
- Aggregates are partial states that replicas fold and the coordinator merges.
- Syntax errors are worded as ANTLR words them, but do not always blame the same token.
- Statements have limits of size and nesting: the `MAX_` constants, each beside the code that it protects.
"""
