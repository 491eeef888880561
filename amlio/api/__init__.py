"""The Python interface: `command`, `Input`, `Output` and `submit`."""
