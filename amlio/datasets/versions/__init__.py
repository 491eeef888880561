"""Changes, commits, differences and merges."""
