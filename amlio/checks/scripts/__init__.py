"""Rules about the scripts that a command runs."""
