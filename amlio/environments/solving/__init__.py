"""Solves an environment for Linux, without building it. `solutions.py` is the place to start."""
