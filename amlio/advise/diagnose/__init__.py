"""Explains a job's failure from its logs."""
