"""Solves an environment for Linux, without building it."""
