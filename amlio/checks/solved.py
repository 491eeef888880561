"""Rules that need the answer of a solver."""
