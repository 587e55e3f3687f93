"""Checks a WHERE clause by Cassandra's rules, and turns it into keys, slices and filters.

A *relation* is one comparison as it was written. `relations` checks it against the schema, which makes it a
*restriction*. `restrictions` collects those of one statement, and `index_support` says which of them an index
can look up. When the values are bound, `bounds` converts the restrictions to what storage reads by.
"""
