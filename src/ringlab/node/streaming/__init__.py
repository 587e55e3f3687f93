"""Copies token ranges between nodes, for repair and for changes of topology."""
