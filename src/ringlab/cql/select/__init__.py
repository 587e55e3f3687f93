"""Plans a SELECT. Start with `statement.Select`.

`access_path` decides how the rows are found. `selection` and `column_selectors` compute the result's columns
from a row. `aggregation` does so for groups of rows. The reading itself is done by `node.reads`.
"""
