"""Helps a read to find its rows without visiting all the others.

`sieve` tests one column of many encoded rows at once. `key_windows` finds partitions by the order of their
keys' values. That order, like that of the rows in a range of an index, is not stored: `kept_orders` keeps it
from one page of a query to the next.
"""
