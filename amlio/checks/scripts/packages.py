"""Rules that compare a script's imports with what its environment installs."""

import re
from collections.abc import Iterator

from amlio.checks.facts import Facts
from amlio.checks.registry import WARNING, Problem, Skipped, also, rule
from amlio.checks.scripts.local_imports import local_faults
from amlio.checks.scripts.module_search import sets_the_path
from amlio.checks.scripts.problems import problem_at
from amlio.diagnostics import shown
from amlio.environments.contents import Contents
from amlio.environments.modules import package_for
from amlio.scripts.imports import Import
from amlio.scripts.outline import Reach
from amlio.scripts.programs import Program, programs_of
from amlio.scripts.standard_library import is_standard
from amlio.spec import CommandJob
from amlio.vocabulary.references import ENVIRONMENTS
from amlio.workspace.resources import AssetVersion, Unanswered

_PACKAGE_OF_LAUNCHER = {
    "torchrun": "torch",
    "accelerate launch": "accelerate",
    "deepspeed": "deepspeed",
}
_INSTALLS = re.compile(r"""pip['", ]+install|pip\.main|conda['", ]+install""")
_OWN_TRACKING = re.compile(
    r"MLFLOW_TRACKING_URI['\"]\] *=|set_tracking_uri\((?!.*(azure|workspace|ws))"
)
_TRACKS = re.compile(r"\b(log_\w+|autolog|start_run|set_tags?|register_model|MlflowClient)\(")


def _in_a_known_environment(job: CommandJob, facts: Facts) -> Iterator[tuple[Program, Contents]]:
    """The programs that have nothing but what the environment's files install."""
    for program in programs_of(job):
        contents = facts.contents(job.environment)
        is_added_to = program.launch.session.adds_packages
        if contents.is_fresh and not is_added_to and not program.mentions(_INSTALLS):
            yield program, contents


@rule("missing-package", WARNING)
def missing_package(job: CommandJob, facts: Facts) -> Iterator[Problem]:
    """A script imports a package that nothing in its environment installs."""
    for program, contents in _in_a_known_environment(job, facts):
        if None in program.folders or sets_the_path(contents):
            continue
        missing: dict[str, Import] = {}
        for each in program.imports:
            if name := _lacking(each, program, contents):
                missing.setdefault(package_for(name), each)
        own = {each.top_name for each, _ in local_faults(program, contents)} if missing else set()
        for package, each in missing.items():
            if each.top_name not in own:
                message = f"nothing in the environment installs {shown(each.name)}"
                yield Problem(each.mark, message, _add(package, contents))


@also("missing-package")
def missing_launcher(job: CommandJob, facts: Facts) -> Iterator[Problem]:
    for program, contents in _in_a_known_environment(job, facts):
        launcher = program.launch.launcher
        package = _PACKAGE_OF_LAUNCHER.get(launcher.name, "") if launcher else ""
        if launcher and package and package not in program.packages and contents.lacks(package):
            message = f"nothing in the environment installs {shown(launcher.word.value)}"
            yield problem_at(launcher.word.written, message, _add(package, contents))


@also("missing-package")
def unread_environment(job: CommandJob, facts: Facts) -> Iterator[Skipped]:
    reference = job.environment.reference
    found = facts.answer(reference, ENVIRONMENTS)
    if found is None or not programs_of(job):
        return
    if isinstance(found, Unanswered):
        yield Skipped(found.reason)
    elif isinstance(found, AssetVersion) and found.has_build:
        yield Skipped(f"amlio does not fetch the Dockerfile of {shown(reference)}")


def _add(package: str, contents: Contents) -> str:
    """The fix that says where to add a package."""
    where = contents.file_to_edit
    if where is None or where.endswith(".py"):  # An object in Python has no file of its own.
        where = "a conda file for the environment"
    return f"add {shown(package)} to {where}"


def _lacking(each: Import, program: Program, contents: Contents) -> str | None:
    """The dotted name that the environment lacks, if it does."""
    if each.reach < Reach.LIKELY or each.level or each.found.is_local or is_standard(each.top_name):
        return None
    if each.top_name == "amlio_runtime" or not each.found.missing:
        return None  # amlio uploads its runtime, and the rest are folders of the code.
    # `from azure.storage import blob` names a package only with its member.
    names = [f"{each.name}.{member}" for member in each.members if member != "*"] or [each.name]
    return next(filter(contents.lacks, names), None)


@rule("missing-mlflow-plugin", WARNING)
def missing_mlflow_plugin(job: CommandJob, facts: Facts) -> Iterator[Problem]:
    """A script logs with MLflow, which cannot reach Azure ML without `azureml-mlflow`."""
    for program, contents in _in_a_known_environment(job, facts):
        if "mlflow" not in program.packages or not program.mentions(_TRACKS):
            continue
        variables = {**contents.variables, **program.launch.session.variables}
        if "MLFLOW_TRACKING_URI" in variables or program.mentions(_OWN_TRACKING):
            continue
        mlflow = contents.requirement("mlflow") or contents.requirement("mlflow-skinny")
        if mlflow is not None and contents.lacks("azureml.mlflow"):
            message = "MLflow cannot use the job's azureml:// tracking address without its plugin"
            fix = "add 'azureml-mlflow' beside it, for pip to install"
            if contents.is_registered:
                fix = _add("azureml-mlflow", contents)
            yield Problem(mlflow.at, message, fix)
