"""Small helpers that know nothing of Cassandra: quantities, text, tables, and the errors that users see."""
