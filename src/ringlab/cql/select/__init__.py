"""Plans a SELECT. Start with `statement.Select`.

`access_path` decides how the rows are found. `selection` and `column_selectors` compute the result's columns
from a row. `projection` does so for many rows and `aggregation` for groups, and `result_rows` joins those
columns into rows. `bound_queries` spares later pages the binding of a long IN. The reading itself is done by
`node.reads`.
"""
