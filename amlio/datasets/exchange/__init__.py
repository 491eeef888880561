"""Brings data in from folders and other formats, and writes it out again."""
