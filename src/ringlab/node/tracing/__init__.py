"""Query tracing: the events of one request, kept as rows of system_traces.

A traced request gets a trace number from FIRST_TRACED up, which its messages and events carry. The number
alone gives the session's id and start, so replicas keep no state. Each node puts its events into words and
sends them to the session's replicas, and the coordinator adds the session's row before it answers.

Unlike Cassandra, the coordinator is always one of those replicas, and traces are read at ONE whatever the
client asks, so that a trace can be read when nodes are down. No hints are kept for them. Times are true
times, and `source_elapsed` counts from the start of the request on every node.
"""
