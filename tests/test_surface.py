"""What programs may rely on. Nothing that surface.json lists may change or go."""

import dataclasses
import inspect
import json
import os
import re
from pathlib import Path

import click
import pytest

import amlio
from amlio import datasets
from amlio.checks import RULES
from amlio.cli.base import INTERRUPTED
from amlio.datasets.versions import (
    collecting,
    compacting,
    conflicts,
    differences,
    expiring,
    history,
    pins,
    verifying,
)
from amlio.diagnostics import AmlioError, AzureError, InvalidJob, UsageError
from amlio.diagnostics.errors import InternalError
from amlio.diagnostics.extras import EXTRAS
from amlio.runtime import amlio_runtime
from amlio.vocabulary.settings import PROFILES, SETTINGS
from tests.support import cli, commands, tuning
from tests.support.workspace import FLAGS, ROOT

FILE = Path(__file__).with_name("surface.json")
RETURNED = (
    history.Commit,
    differences.Diff,
    collecting.Collected,
    verifying.Damage,
    compacting.Compacted,
    expiring.Expired,
    pins.Pin,
    conflicts.Conflict,
)
MADE_BY_AMLIO = (datasets.Dataset, datasets.View, datasets.Loader, datasets.Sample)
# The keys of these are the user's own names.
NAMED = re.compile(
    r"(.*\.)?(job|inputs|outputs|variables|limits|classes(\.\*)?|branches|tags|rows\[\])"
)


def pin(part, found):
    pinned = json.loads(FILE.read_text())
    assert set(pinned.get(part, ())) - set(found) == set(), "users' programs rely on these"
    if os.environ.get("UPDATE_SURFACE"):
        FILE.write_text(
            json.dumps(pinned | {part: sorted(set(found))}, indent=1, sort_keys=True) + "\n"
        )
    else:
        assert set(found) - set(pinned[part]) == set(), "new; see CONTRIBUTING.md"


def parameters(name, function):
    """A line for each, so that one can be added without another changing."""
    yield f"{name}()"
    for place, each in enumerate(inspect.signature(function).parameters.values()):
        default = "" if each.default is each.empty else f"={each.default!r}"
        how = each.kind.name.lower() + f" {place}" * (each.kind < each.VAR_POSITIONAL)
        yield f"{name}({each.name}{default}) {how}"


def members(name, value):
    yield name
    if not isinstance(value, type):
        yield from parameters(name, value)
    elif value.__module__.startswith("amlio"):
        ours = [base for base in value.__mro__ if base.__module__.startswith("amlio")]
        if issubclass(value, Exception):
            yield from (f"{name} is {b.__name__}" for b in ours[1:])
        elif value not in (*MADE_BY_AMLIO, *RETURNED):
            yield from parameters(name, value)
        yield from (
            (f"{name}.{f.name}" for f in dataclasses.fields(value))
            if dataclasses.is_dataclass(value)
            else ()
        )
        for key, member in ((k, m) for base in ours for k, m in vars(base).items()):
            if re.fullmatch(r"[a-z]\w*|__(len|iter|getitem)__", key) and not issubclass(
                value, Exception
            ):
                yield from (
                    parameters(f"{name}.{key}", member)
                    if inspect.isfunction(member)
                    else [f"{name}.{key}"]
                )


def test_python_names_and_signatures():
    found = [line for each in RETURNED for line in members(each.__name__, each)]
    for module in (amlio, datasets, amlio_runtime):
        for name in module.__all__:
            found += members(f"{module.__name__.rpartition('.')[2]}.{name}", getattr(module, name))
    error = datasets.MergeConflict([1])
    with pytest.raises(InvalidJob) as invalid:
        amlio.submit("gone.yml", local=True)
    loader = datasets.create("ds").loader()
    for each in (error, invalid.value, loader):
        found += (f"{type(each).__name__}.{name}" for name in vars(each) if name[0] != "_")
    found += (f"Loader state {key}" for key in loader.state_dict())
    pin("python", found)


def test_commands_and_flags():
    found = []
    for context in commands.contexts():
        found.append(path := context.command_path)
        arguments = [each for each in context.command.params if isinstance(each, click.Argument)]
        found += [
            f"{path} argument {n}{' required' * each.required}" for n, each in enumerate(arguments)
        ]
        for each in (each for each in context.command.params if isinstance(each, click.Option)):
            takes = "" if each.is_flag else " VALUE" * each.nargs + "..." * each.multiple
            found += [f"{path} {flag}{takes}{' required' * each.required}" for flag in each.opts]
            found += [f"{path} {each.opts[-1]} {c}" for c in getattr(each.type, "choices", ())]
    pin("commands", found)


def fields(path, value):
    yield path
    is_named = NAMED.fullmatch(path.rpartition(" ")[2]) or re.search(
        r"(\]\.settings| columns)$", path
    )
    if isinstance(value, list):
        yield from (found for each in value for found in fields(f"{path}[]", each))
    elif isinstance(value, dict) and not path.endswith(" job"):
        for key, each in value.items():
            yield from fields(
                f"{path}{'' if path.endswith(' ') else '.'}{'*' if is_named else key}", each
            )


def test_json_fields(mounts):
    found = []
    for line in commands.tour():
        result = cli.amlio(*line.split(" "), "--format", "json")
        name = " ".join(line.split()[: 2 if line.startswith("dataset") else 1])
        assert result.status == ("bad.yml" in line), result.stderr
        found += (
            each for each in fields(f"{name}: ", result.json) if not each.endswith((" ", "[]"))
        )
    next(Path("ds/chunks").iterdir()).unlink()
    found += fields(
        "dataset verify: damage",
        cli.amlio("dataset", "verify", "ds", "--format", "json").json["damage"],
    )
    prefetching = ("--vm", "Standard_NC24ads_A100_v4", "--set", "inputs.data.prefetch=data")
    warned = cli.amlio("plan", "job.yml", *prefetching, "--format", "json").json["warnings"]
    # Which trials are cut short depends on the clock, so given times show every field.
    tuning.plain_job()
    cutting = tuning.judged(tuning.downloads_win, tuning.BY_NAME).json
    rare = (*fields("plan: warnings", warned), *fields("tune: ", cutting))
    pin("json", found + [each for each in rare if not each.endswith((" ", "[]"))])


def test_json_fields_of_pull(workspace):
    """Apart from the others, since only this command cannot run without a workspace."""
    environment = f"{ROOT}/environments/env/versions/1"
    workspace.jobs["first"] = {"jobType": "Command", "command": "ls", "environmentId": environment}
    result = cli.amlio("pull", "first", *FLAGS, "--format", "json")
    pin("json of pull", [each for each in fields("pull: ", result.json) if each != "pull: "])


def test_names_and_exit_statuses():
    named = {"rule": RULES, "profile": PROFILES, "setting": SETTINGS, "extra": EXTRAS}
    statuses = [
        f"{e.__name__} exits {e.exit_status}"
        for e in (AmlioError, InvalidJob, UsageError, AzureError, InternalError)
    ]
    names = [f"{kind} {name}" for kind, names in named.items() for name in names]
    pin("names", [*names, *statuses, f"Ctrl-C exits {INTERRUPTED}"])
