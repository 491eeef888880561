"""Rules that hold a command against the parser of its script."""
