"""Decides which replicas a request goes to, and how many of them must answer.

`replica_plans` makes that decision for every read and write. It takes the number from `requirement`, and the
order of preference from `snitch`. `speculative_retry` says how long a read waits before it asks one more.
"""
