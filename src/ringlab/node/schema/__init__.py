"""A node's copy of the schema, and how it stays in step with the other nodes."""
