"""A page, served on loopback, for looking at a dataset."""
