"""A node's copy of the schema (`local`), and how it stays in step with the other nodes (`sync`).

Any node can make a change by itself, and concurrent changes are merged. The one exception is adding a field
to a user-defined type, which needs a majority (`field_agreement`) unless `use_deterministic_table_id` is off.
"""
