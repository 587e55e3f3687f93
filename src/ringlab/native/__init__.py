"""The CQL native protocol, versions 3 to 5, which drivers and cqlsh speak. Start with `connection`.

`server` listens, and pushes events to clients. Each client gets a `connection`, which `handshake` and `login`
open and whose statements `dispatcher` passes to the node's coordinator.

The formats are kept apart from I/O. `codec` cuts a stream of bytes into the frames that `wire` defines, using
`compression` and, from version 5, `segments`. (Version 5's specification calls frames envelopes, and segments
frames.) `requests` and `responses` read and write the frames' bodies.

Two files protect the node from overload. `admission` limits what all clients together may run and buffer, and
`flow_control` stops reading from a connection whose requests must wait.

Unlike Cassandra, `login` knows one user, who may do everything.
"""
