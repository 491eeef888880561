"""Measures a job under several settings, and keeps the fastest."""
