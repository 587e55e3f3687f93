"""Answers DESCRIBE. `statement` parses and runs it, and `create_statements` writes the CQL that it shows."""
