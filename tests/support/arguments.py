"""Checks a job against a script, for the tests of the rules about arguments."""

import json
import shlex
import textwrap
from pathlib import Path

from amlio.checks import check
from amlio.spec.kinds import read_spec
from amlio.spec.project import Project
from amlio.syntax.document import parse_document
from amlio.syntax.text import Text
from tests.support.cli import ENVIRONMENT, write


def parser(*arguments, settings="", parse="parse_args"):
    """A script with an `add_argument` for each text, from its third line on."""
    lines = [
        "import argparse, json",
        f"parser = argparse.ArgumentParser({settings})",
        *(f"parser.add_argument({each})" for each in arguments),
        f"{'args, _' if 'known' in parse else 'args'} = parser.{parse}()",
    ]
    return "\n".join(lines) + "\n"


def findings_in(text, script, kind="job"):
    """`script` is the text of train.py, or the files of the code folder by name."""
    for name, content in (script if isinstance(script, dict) else {"train.py": script}).items():
        write(f"src/{name}", content)
    document = parse_document(Text("job.yml", textwrap.dedent(text)), Path.cwd())
    return check(read_spec(kind, document, Project())).findings


def findings(command, script, **inputs):
    job = {"code": "src", "environment": ENVIRONMENT, "command": command, "inputs": inputs}
    return findings_in(json.dumps(job, indent=1), script)


def errors_for(script, words):
    """The rules that give an error when the script is started with these words."""
    found = findings(f"python train.py {shlex.join(words)}", script)
    return [each.rule for each in found if each.severity.value != "warning"]


def verdicts(found):
    """Each finding's rule, with `?` after it if it is a warning."""
    return [each.rule + "?" * (each.severity.value == "warning") for each in found]
