"""Keeps a late page as cheap as an early one, for two kinds of query whose cursor alone would not.

`across_partitions` gathers the groups of a GROUP BY on a part of the partition key. `slice_windows` sends
replicas only the next few slices of a long IN on clustering columns.
"""
