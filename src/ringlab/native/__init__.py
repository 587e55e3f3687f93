"""The CQL native protocol, versions 4 and 5: what drivers and cqlsh speak.

`wire`, `requests` and `responses` turn bytes into values and back, with no I/O. From version 5, the frames
(which its specification calls envelopes) travel inside `segments`. `connection` serves one client,
`dispatcher` runs its statements, and `server` listens and pushes events.

Unlike Cassandra, there is no version 3 and no Snappy, and `login` knows one user, who may do everything.
"""
