"""Plans a SELECT: how it reaches its rows, which columns it shows, and what it aggregates."""
