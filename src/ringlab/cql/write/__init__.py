"""Plans INSERT, UPDATE, DELETE and BATCH, and turns them into changes to partitions.

`statement` checks a parsed statement and builds one of the `modifications`. That holds `operations`, each of
which changes one column through a `row_writer`, and any `conditions`. Binding values to a statement or a
batch gives a `bound_write.BoundWrite`, which tells the node what to read first and then what to write.
`cas_request` evaluates the conditions of a lightweight transaction. `batches`, `write_size` and
`index_limits` enforce limits, and `insert_json` reads the document of INSERT JSON.
"""
