"""The CQL native protocol, version 4: what drivers and cqlsh speak.

`wire` and `responses` turn bytes into values and back, with no I/O. `connection` serves one client, and
`server` listens and pushes events. Compression, tracing and authentication are refused by name.
"""
