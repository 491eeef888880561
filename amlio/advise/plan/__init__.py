"""Predicts how fast a job will read its data."""
