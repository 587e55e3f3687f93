"""Judges a data model on paper: what each query would do, and how large each table would grow.

Nothing runs. `schema_reader` applies the user's CQL to a catalog with the nodes' own code for schema changes,
and `data_model` puts that schema on a ring. `queries` asks the nodes' planner about each query, and `tables`
sizes the partitions. `explanation` gathers the answers and checks them against `limits`. `terminal` and
`page` show them.

The verdicts are Cassandra's, so a query that only ringlab can answer counts as refused. Every node is taken
to be up and in agreement: hints, read repair and retries are not counted.
"""

from ringlab.modelling.explanation import ModelExplanation, explain

__all__ = ["ModelExplanation", "explain"]
