"""Answers DESCRIBE with the statements that would create the schema again."""
