"""Column families: the schema-less API, kept in ordinary tables."""
