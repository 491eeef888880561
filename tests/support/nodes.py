"""Runs a compiled command as a node does: filled in by plain substitution, given to a shell."""

import json
import os
import re
import subprocess

from tests.support.cli import write


def programs(shell):
    """The PATH of a node. A BusyBox image has no other programs than its own."""
    return os.path.dirname(shell) if "busybox" in shell else os.environ["PATH"]


def folders(count):
    return [write(f"copy{index}/name", str(index)).parent.absolute() for index in range(count)]


def filled(command, paths):
    values = iter(paths)
    return re.sub(r"\$\{\{[^}]*\}\}", lambda _: str(next(values)), command)


def on_node(shell, command, paths, **variables):
    environment = {"PATH": programs(shell), **{k: str(v) for k, v in variables.items()}}
    arguments = [shell, "-c", filled(command, paths)]
    return subprocess.run(arguments, env=environment, capture_output=True, text=True, timeout=60)


def tf_config(role, index, indent=None, **cluster):
    hosts = {
        name: [f"worker-{name}{i}:22" for i in range(count)] for name, count in cluster.items()
    }
    return json.dumps({"task": {"index": index, "type": role}, "cluster": hosts}, indent=indent)
