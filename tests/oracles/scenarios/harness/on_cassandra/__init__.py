"""ringlab's commands, done to real Cassandra. Each file has one family of them, and world.py joins them."""
