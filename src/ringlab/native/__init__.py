"""The CQL native protocol, versions 4 and 5: what drivers and cqlsh speak.

`wire`, `requests` and `responses` turn bytes into values and back, with no I/O. From version 5, the frames
(which its specification calls envelopes) travel inside `segments`. `connection` serves one client,
`handshake` opens it and `dispatcher` runs its statements. `server` listens and pushes events. `traffic`
bounds what all clients together may run, and keep in memory.

Unlike Cassandra, there is no version 3 and no Snappy, and `login` knows one user, who may do everything.
"""
