"""The real data runtime, and the simulated blob store that it reads from."""
