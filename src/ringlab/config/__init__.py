"""Reads and checks what users give: cluster.yaml, and the arguments of the Python API."""
