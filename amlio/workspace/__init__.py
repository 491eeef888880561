"""Finds the user's workspace, signs in, and reads what the workspace holds."""
