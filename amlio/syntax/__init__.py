"""YAML with positions, and edits that keep its layout. It knows nothing of jobs."""
