"""Real Apache Cassandra as the referee of ringlab's behaviour.

A script in tests/oracles/behaviour is a list of CQL statements. Running it gives a transcript: each
statement, then what the server answered. `record` keeps Cassandra's transcript beside the script, and
`replay` holds ringlab to it, so only recording needs Java. tests/oracles/behaviour/README.md describes both
formats.
"""
