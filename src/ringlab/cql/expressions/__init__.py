"""Gives each expression a type, and compiles it to a function of the bound values."""
