"""Where data lives, and why."""
