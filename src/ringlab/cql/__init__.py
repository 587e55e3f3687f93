"""CQL, from text to a syntax tree to a checked plan. Nothing here does I/O. Start with `planner.plan`.

`parse` has a regex lexer and a recursive-descent parser, which needs no tables to be built when a node
starts. The tree is then checked against the schema, once: `expressions` turns names into columns and literals
into bytes, using `functions`, and `where` turns a WHERE clause into keys, slices and filters. `select`,
`write`, `ddl` and `describe` each build the plans of one kind of statement. A plan is run many times, each
time with a `Binding` that holds that run's values and the time.

An invalid statement gets Cassandra's error message. If it has several mistakes, the one that Cassandra would
find first is reported, so the order of the checks matters. These are the differences from Cassandra:

- Unless `strict` is set, the leading columns of a composite partition key may be queried with = or IN, or
  grouped by. Such a plan warns that Cassandra would refuse it.
- Replicas compute partial aggregates, and the coordinator merges them.
- Syntax errors are worded as by ANTLR, Cassandra's parser generator, but may point to a different token.
- Statements are limited in size and nesting. Each `MAX_` constant is beside the code that it protects.
"""
