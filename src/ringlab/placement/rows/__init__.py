"""Reads a user's file of rows, for `plan --keys` and `explain --rows`.

`file` finds the header and yields the cells, which `delimited` reads from CSV and `workbook` from .xlsx.
`values` converts a cell to the bytes of a CQL type, with `dates` and `literals` for the harder types.
Text that can be read in two ways is refused, because one wrong byte changes a key's token.
"""
