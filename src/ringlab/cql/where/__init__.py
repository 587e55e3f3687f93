"""Checks a WHERE clause by Cassandra's rules, and turns it into keys, slices and filters."""
