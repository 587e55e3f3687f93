"""Helps a read to find its rows without visiting all the others.

`sieve` filters many rows at once, by applying `column_tests` to a column's values. `picker` hands
such values to an aggregate. `sifted_sources` finds them: an SSTable stores them, and a memtable has
`kept_values`.

`key_windows` finds partitions by the order of their keys' values. That order, like that of the rows in a
range of an index, is not stored: `kept_orders` keeps it from one page of a query to the next.
"""
