"""The layout of the files on disk: headers, logs of records, blocks and manifests."""
