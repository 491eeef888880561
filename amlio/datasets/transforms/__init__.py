"""Runs users' functions over samples, in processes or on Ray, and commits the result."""
