"""Typed columns, and how their values become bytes and come back."""
