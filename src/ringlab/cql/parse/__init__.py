"""Turns the text of a statement into a syntax tree, without looking at the schema."""
