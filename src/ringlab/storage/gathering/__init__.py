"""Turns the partitions that a read has found into its result, until a limit is reached.

`row_by_row` defines the result and its counts of rows and tombstones. `in_bulk` gives the same with less
work, by counting many live rows at once.
"""
