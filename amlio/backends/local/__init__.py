"""Runs a Plan on this machine, with real processes and no login."""
