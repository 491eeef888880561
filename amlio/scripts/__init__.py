"""What a command runs: its entry points, their arguments and their imports."""
