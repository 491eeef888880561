"""Streams batches for training."""
