"""Where amlio keeps what it writes on this machine."""

import os
from pathlib import Path


def amlio_home() -> Path:
    return Path(os.path.abspath(os.path.expanduser(os.environ.get("AMLIO_HOME") or "~/.amlio")))
