"""What the clients of an experiment do."""
