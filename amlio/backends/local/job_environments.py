"""Finds the files that define a job's environment, for `--env job`."""

from contextlib import suppress
from pathlib import Path

from amlio.backends.local.catalog import Catalog
from amlio.backends.local.catalog.repository import Repository
from amlio.diagnostics import AmlioError, AzureError, InvalidJob, shown
from amlio.diagnostics.extras import require_extra
from amlio.diagnostics.reporter import QuietReporter
from amlio.environments.building.blueprints import Blueprint
from amlio.environments.contents import contents_of, from_its_own_file
from amlio.spec import CommandJob
from amlio.spec.assets import Environment
from amlio.spec.named import read_definition
from amlio.spec.records import read_as
from amlio.syntax.document import load_document
from amlio.system.home import amlio_home
from amlio.system.threads import within
from amlio.vocabulary.references import CURATED_REGISTRY, ENVIRONMENTS, parse_name

_SECONDS_TO_SEARCH = 0.3
_OTHER_WAYS = "pass `--env PATH` for an environment that has its packages, or leave out `--env job`"
_ADD_A_CONDA_FILE = f"list its packages in a `conda_file`, {_OTHER_WAYS}"


def can_be_built(job: CommandJob) -> bool:
    """Whether the job has a conda file or Dockerfile. It is for a hint, so it gives up quickly."""
    environment = job.environment
    definitions = [environment]
    if definition := from_its_own_file(environment):
        definitions = [definition]
    elif name := parse_name(environment.reference or "", ENVIRONMENTS):
        repository = Repository(job.document.base, QuietReporter())
        with suppress(TimeoutError):
            found = within(_SECONDS_TO_SEARCH, lambda: repository.definitions(name))
            definitions = [_read(each.path, environment) for each in found]
    return any("conda_file" in each or "build" in each for each in definitions)


def blueprint_for(job: CommandJob, catalog: Catalog) -> Blueprint:
    """What `--env job` must install. Raises InvalidJob if the environment cannot be built."""
    try:
        blueprint = _blueprint_of(_definition_of(job.environment, catalog))
    except (InvalidJob, AzureError):
        raise
    except AmlioError as error:
        message = f"the job's environment cannot be built here: {error.message}"
        position = job.position(("environment",), key=job.environment.reference is None)
        raise InvalidJob.at(position, "local-run", message, error.hint) from error
    require_extra("envs")
    return blueprint


def _definition_of(environment: Environment, catalog: Catalog) -> Environment:
    if not environment:
        raise AmlioError("it has no `environment`", f"add one with a conda file, {_OTHER_WAYS}")
    reference = environment.reference
    if reference is None:
        return environment
    if definition := from_its_own_file(environment):
        return definition
    name = parse_name(reference, ENVIRONMENTS)
    if path := catalog.environment_file(reference):
        return _read(path, environment)
    if name and (name.is_curated_short_form or name.registry == CURATED_REGISTRY):
        fix = f"give a conda file for it with `--asset {name.name}=FILE`, {_OTHER_WAYS}"
        raise AmlioError(f"{shown(reference)} is one of Microsoft's images", fix)
    asset = f"--asset {name.name if name else 'NAME'}=FILE"
    fix = f"name a workspace that has it, give its YAML file with `{asset}`, {_OTHER_WAYS}"
    raise AmlioError(f"nothing here defines {shown(reference)}", fix)


def _read(path: Path, user: Environment) -> Environment:
    is_from_the_workspace = path.is_relative_to(amlio_home())
    document = load_document(path) if is_from_the_workspace else read_definition(path).document
    return read_as(Environment, document, user.project, user.target)


def _blueprint_of(definition: Environment) -> Blueprint:
    if definition.os_type == "windows":
        raise AmlioError("it is for Windows", _OTHER_WAYS)
    # Most runs build nothing, and are spared these imports.
    if "build" in definition:
        from amlio.environments.building.from_dockerfile import from_dockerfile

        return from_dockerfile(contents_of(definition))
    if "conda_file" in definition:
        from amlio.environments.building.from_conda_file import from_conda_file

        return from_conda_file(contents_of(definition))
    if definition.image:
        message = f"it is only the image {shown(definition.image)}, and amlio runs no containers"
        raise AmlioError(message, _ADD_A_CONDA_FILE)
    raise AmlioError("its file has no `conda_file`, `build` or `image`", _ADD_A_CONDA_FILE)
