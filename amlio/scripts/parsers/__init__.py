"""Reads the argument parser of a script, without running it."""
