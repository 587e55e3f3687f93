"""Turns the text of a statement into a syntax tree, without looking at the schema.

`lexer` splits the text into tokens, and `parser` is a cursor over them. `statements`, `expressions` and
`type_names` hold the rules of the grammar, and `syntax` the nodes of the tree. Schema statements and DESCRIBE
have their rules in `cql.ddl` and `cql.describe`.
"""
