"""Finds the folders that ship with amlio."""

from pathlib import Path


def bundled_folder(name: str) -> Path:
    """`schemas` and `templates` are inside the package in a wheel, and beside it in a checkout."""
    package = Path(__file__).parent.parent
    return package / name if (package / name).is_dir() else package.parent / name
