"""Vectors of floats, which indexes search: `floats` reads and checks them, and `similarity` compares them."""
