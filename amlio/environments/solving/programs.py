"""Runs a solver as a process of its own, which can be given its own settings and a deadline."""

import os
import subprocess
import time
from collections.abc import Mapping, Sequence
from pathlib import Path

from amlio.environments.solving.answers import NoAnswer
from amlio.system.threads import pause

_SECONDS_TO_SOLVE = 120
_SETTINGS_OF_OTHERS = ("UV_", "RUST_LOG", "CONDA_OVERRIDE_")


def new_deadline() -> float:
    """The time by which all the runs for one question must have ended."""
    return time.monotonic() + _SECONDS_TO_SOLVE


def run_solver(
    command: Sequence[str],
    question: str,
    folder: Path,
    variables: Mapping[str, str],
    deadline: float,
) -> subprocess.CompletedProcess[str]:
    """Runs a solver in `folder`, a scratch folder, so that it reads no file of the project."""
    pause(0)  # Ctrl-C has ended the solver that was running, and no other is to start.
    try:
        return subprocess.run(
            command,
            input=question,
            cwd=folder,
            env={**inherited_variables(), **variables},
            timeout=max(0, deadline - time.monotonic()),
            capture_output=True,
            encoding="utf-8",
            errors="replace",
        )
    except subprocess.TimeoutExpired:
        raise NoAnswer(f"the solver found no answer in {_SECONDS_TO_SOLVE} seconds") from None
    except (OSError, ValueError) as error:
        raise NoAnswer(f"the solver cannot be started: {error}") from error


def inherited_variables() -> dict[str, str]:
    """amlio's variables, less those that would change a solver's answer but not the image."""
    return {
        name: value
        for name, value in os.environ.items()
        if not name.startswith(_SETTINGS_OF_OTHERS)
    }


def network_variables(bundle: str, http_proxy: str, https_proxy: str) -> dict[str, str]:
    """The certificates and proxies, as variables that both solvers read.

    Without a bundle, it takes the one that `requests` would, as pip and conda do.
    """
    variables = {}
    bundle = bundle or os.environ.get("REQUESTS_CA_BUNDLE") or os.environ.get("CURL_CA_BUNDLE", "")
    if bundle:
        name = "SSL_CERT_DIR" if os.path.isdir(bundle) else "SSL_CERT_FILE"
        variables[name] = os.path.abspath(bundle)
    for name, proxy in (("http_proxy", http_proxy), ("https_proxy", https_proxy)):
        if proxy:
            variables[name] = variables[name.upper()] = proxy
    return variables
