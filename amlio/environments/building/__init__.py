"""Builds a job's environment on this machine, and keeps it for the next job."""
