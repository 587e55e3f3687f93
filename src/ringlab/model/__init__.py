"""The data model: types, schema, cells and last-write-wins. Values in, values out; no I/O."""
