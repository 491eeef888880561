"""Runs a sweep: draws its trials, stops the poor ones, and ranks them."""
