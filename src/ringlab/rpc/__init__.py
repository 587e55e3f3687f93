"""Talk between nodes: the messages of proto/, requests and replies, and gRPC beneath them.

Unary gRPC calls are too slow for the data path, so each node keeps one stream open from each peer and
pairs replies with requests itself. Unlike Cassandra, there is one connection for all sizes of message,
and every replica in a remote datacenter is sent its own copy.
"""
