"""Carries the messages between nodes, and the commands to them, over gRPC."""
