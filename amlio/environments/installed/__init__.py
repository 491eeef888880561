"""Python environments that exist on this machine: finding, entering and comparing them."""
