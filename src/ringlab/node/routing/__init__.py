"""Decides which replicas a request goes to, and how many of them must answer."""
