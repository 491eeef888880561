"""Rows by position, and the samples that they describe."""
