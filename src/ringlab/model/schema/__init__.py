"""Keyspaces, tables and types, and the catalog of entries from which every node builds them."""
