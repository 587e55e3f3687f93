"""A Cassandra cluster that starts in a second, breaks on command and shows what happened inside."""
