"""`python -m benchmarks [NAME...]`: each figure is a ratio to a peer measured in the same run."""

import compileall
import os
import platform
import sys
import tempfile
from importlib import import_module
from pathlib import Path
from unittest.mock import patch

import amlio

NAMES = (
    "checking",
    "agreement",
    "repositories",
    "command_lines",
    "workspace",
    "replicas",
    "profiles",
    "prefetching",
    "predictions",
    "tuning",
    "pipelines",
    "diagnosis",
    "streaming",
    "packing",
    "tokens",
    "token_sizes",
    "decoding",
    "exploring",
)
"""Those that stay on loopback. `environments` needs the registries, and runs only if named."""

# pip does this for an installed package, such as the SDK; a checkout may lack it.
compileall.compile_dir(Path(amlio.__file__).parent, quiet=1)
print(f"Python {platform.python_version()}, {platform.machine()}, {os.cpu_count()} cores")
for name in sys.argv[1:] or NAMES:
    print(f"\n## {name}")
    with tempfile.TemporaryDirectory() as folder, patch.dict(os.environ):
        os.environ["AMLIO_HOME"] = os.path.join(folder, "home")
        os.environ["AZURE_TOKEN_CREDENTIALS"] = "EnvironmentCredential"
        import_module(f"benchmarks.{name}").run(Path(folder))
