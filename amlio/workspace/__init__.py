"""Which workspace is meant, and the sign-in for it."""
