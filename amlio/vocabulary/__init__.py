"""Azure ML's words, each table once: expressions, locations, modes, patterns, settings, VMs."""
