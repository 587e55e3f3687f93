"""The layout of the files on disk: their names and headers, logs of records, blocks, manifests, snapshots."""
