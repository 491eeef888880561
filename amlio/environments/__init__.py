"""What an environment holds, and whether it can be solved."""
