"""Rules about the environment variables that a script reads and sets."""

import ast
import re
from collections.abc import Iterator
from typing import NamedTuple

from amlio.checks.facts import Facts
from amlio.checks.registry import WARNING, Problem, rule
from amlio.checks.scripts.problems import problem_at
from amlio.diagnostics import shown
from amlio.scripts.launchers import MPI_LAUNCHERS, Launcher
from amlio.scripts.outline import Reach, dotted_name, expressions_in, text_of
from amlio.scripts.programs import Program, programs_of
from amlio.scripts.reading import reading_of
from amlio.spec import CommandJob
from amlio.vocabulary.ranks import SET_BY, SET_BY_MPIRUN, SET_BY_TORCHRUN, distribution_for
from amlio.vocabulary.settings import BY_VARIABLE

_MAY_NEED_A_RANK = re.compile(r"(RANK|SIZE|MASTER_\w+|TF_CONFIG)['\"]\s*[\])]|init_process_group")
_MAY_SET_A_MOUNT = re.compile(r"DATASET_|RSLEX_")
_READERS = ("os.environ.get", "environ.get", "os.getenv", "getenv")
_SETTERS = ("os.environ.setdefault", "environ.setdefault", "os.putenv")
# These start ranks, or translate one launcher's variables into another's.
_SETS_RANKS = {"lightning", "pytorch_lightning", "deepspeed", "accelerate", "ray", "submitit"}
_SETS_ANYTHING = re.compile(r"environ\.update|environ\[[^'\"][^\n]*\] *=[^=]|load_dotenv")
_MOUNTS_BY_ITSELF = re.compile(r"mltable|dataprep|fsspec|\.mount\(|\.download\(|azureml://")


class _Need(NamedTuple):
    variable: str
    problem: Problem
    """What to report if the variable is not set. The rule completes its message and its fix."""


@rule("unset-rank-variable", WARNING)
def unset_rank_variable(job: CommandJob, facts: Facts) -> Iterator[Problem]:
    """A script needs a variable, such as `RANK`, that the job's `distribution` does not set."""
    for program in programs_of(job):
        kind, launcher = job.distribution.type, program.launch.launcher
        for_launcher, needed = list(_needed_by_launcher(launcher)), list(_needed_by(program))
        if not (needed or for_launcher) or program.launch.session.has_other_environment:
            continue
        if job.is_uncertain("distribution") or kind == "ray":
            continue
        given = {*program.launch.session.variables, *facts.contents(job.environment).variables}
        given |= SET_BY.get(kind or "", set())
        unset = [each for each in for_launcher if each.variable not in given]
        if launcher:
            given |= SET_BY_MPIRUN if launcher.name in MPI_LAUNCHERS else SET_BY_TORCHRUN
        unset += [
            each
            for each in needed
            if not (each.variable in given or _may_set(program, each.variable))
        ]
        if unset:  # One change of `distribution` fixes them all, so only the first is reported.
            yield _unset(unset[0], kind)


def _unset(need: _Need, distribution_type: str | None) -> Problem:
    has = f"`type: {distribution_type}`" if distribution_type else "a job without `distribution`"
    wanted = f"`distribution: {{type: {distribution_for(need.variable)}}}`"
    message = f"{need.problem.message}, which {has} does not set"
    return need.problem._replace(message=message, fix=f"write {wanted}, or {need.problem.fix}")


def _needed_by_launcher(launcher: Launcher | None) -> Iterator[_Need]:
    if launcher is None:
        return
    for value in filter(None, launcher.options.values()):
        found = re.search(r"\$(?:(\w+)|\{(\w+)\})", value.value) if value.word.expands else None
        name = (found[1] or found[2]) if found else ""
        if distribution_for(name):
            fix = f"give it a default, as in ${{{name}:-VALUE}}"
            yield _Need(name, problem_at(value.written, f"{launcher.name} is given ${name}", fix))


def _needed_by(program: Program) -> Iterator[_Need]:
    """Each variable of a distribution without which the script fails."""
    for module, statement, _ in program.statements(_MAY_NEED_A_RANK, Reach.LIKELY):
        for node in expressions_in(statement):
            if not isinstance(node, ast.Subscript | ast.Call):
                continue
            name = _read_without_default(node) or ""
            if distribution_for(name):
                message = f"the script needs {name}"
                yield _Need(name, Problem(module.mark(node), message, "read it with a default"))
            elif isinstance(node, ast.Call) and _takes_rank_from_variables(node):
                fix = "start the script with torchrun"
                yield _Need(
                    "RANK", Problem(module.mark(node), "init_process_group needs RANK", fix)
                )


def _read_without_default(node: ast.Subscript | ast.Call) -> str | None:
    if isinstance(node, ast.Subscript):
        is_read = _is_environment(node.value) and isinstance(node.ctx, ast.Load)
        return text_of(node.slice) if is_read else None
    # `int(None)` fails as surely.
    inner = node.args[0] if dotted_name(node) == "int" and node.args else None
    if isinstance(inner, ast.Call) and dotted_name(inner) in _READERS:
        return text_of(inner.args[0]) if len(inner.args) == 1 and not inner.keywords else None
    return None


def _is_environment(node: ast.expr) -> bool:
    return dotted_name(node) in ("os.environ", "environ")


def _takes_rank_from_variables(call: ast.Call) -> bool:
    if dotted_name(call).rpartition(".")[2] != "init_process_group" or len(call.args) > 1:
        return False
    given = {each.arg: each.value for each in call.keywords}
    backend = text_of(call.args[0] if call.args else given.get("backend"))
    method = text_of(given["init_method"]) if "init_method" in given else "env://"
    is_told = given.keys() & {"rank", "store", None}
    return backend in ("nccl", "gloo") and method == "env://" and not is_told


def _may_set(program: Program, name: str) -> bool:
    """Whether the program may set the variable itself, or checks first whether it is set."""
    if not program.is_whole or (program.packages & _SETS_RANKS and name in SET_BY["pytorch"]):
        return True
    quoted = f"['\"]{name}['\"]"
    own = re.compile(rf"{quoted}(\] *=[^=]| (not )?in )|(setdefault|putenv)\(\s*{quoted}")
    return program.mentions(own) or program.mentions(_SETS_ANYTHING)


@rule("late-mount-setting", WARNING)
def late_mount_setting(job: CommandJob) -> Iterator[Problem]:
    """The command or the script sets a mount setting too late, after the data is mounted."""
    late = list(_late_settings(job))
    if late and not any(program.mentions(_MOUNTS_BY_ITSELF) for program in programs_of(job)):
        yield from late


def _late_settings(job: CommandJob) -> Iterator[Problem]:
    fix = "move it to the job's `environment_variables`"
    for name, word in reading_of(job).assignments:
        if _is_mount_setting(name):
            yield problem_at(word.written, _too_late(name), fix)
    for program in programs_of(job):
        for module, statement, _ in program.statements(_MAY_SET_A_MOUNT, Reach.POSSIBLE):
            for node in expressions_in(statement):
                for key in _keys_set_by(node):
                    if _is_mount_setting(name := text_of(key) or ""):
                        yield Problem(module.mark(key), _too_late(name), fix)


def _keys_set_by(node: ast.AST) -> list[ast.expr]:
    if isinstance(node, ast.Subscript) and isinstance(node.ctx, ast.Store):
        return [node.slice] if _is_environment(node.value) else []
    if not isinstance(node, ast.Call) or not node.args:
        return []
    if dotted_name(node).endswith("environ.update") and isinstance(node.args[0], ast.Dict):
        return list(filter(None, node.args[0].keys))
    return node.args[:1] if dotted_name(node) in _SETTERS else []


def _is_mount_setting(name: str) -> bool:
    return name in BY_VARIABLE or name.startswith("DATASET_MOUNT_")


def _too_late(name: str) -> str:
    return f"the data is mounted before the command starts, so {shown(name)} has no effect here"
