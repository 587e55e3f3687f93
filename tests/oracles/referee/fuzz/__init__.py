"""Generated statements, put to both Cassandra and ringlab: `make differential`.

A seed gives an endless run of rounds. A round is one table and a few hundred statements on it, as the text of
a behaviour script, made without looking at any answer. Values come from small pools, so that keys collide and
filters match, and a statement has at most one deliberate mistake. Nothing may depend on the clock: plain
writes carry their own timestamps, and a later TTL is always much longer than an earlier one.
"""
