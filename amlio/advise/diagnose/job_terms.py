"""The words that a fix takes from the job. Each function is a <term> of signatures.toml.

Each says only what is known, and falls back on words that are true of any job.
"""

import re
from collections.abc import Callable
from pathlib import PurePosixPath

from amlio.advise.diagnose.package_lists import file_to_edit
from amlio.advise.diagnose.situation import Situation, in_code, nearby
from amlio.diagnostics import closest, dotted, printable, shown
from amlio.environments.modules import package_for
from amlio.scripts.standard_library import ADDED, REMOVED
from amlio.vocabulary.ranks import distribution_for

Term = Callable[[Situation], str]
TERMS: dict[str, Term] = {}
_PLACEHOLDER = re.compile(r"<([a-z_]+)>")
_DEFAULT_SHM_GIB = 2
_GIB_PER_UNIT = {"b": 2**-30, "k": 2**-20, "m": 2**-10, "g": 1}
_PACKAGE_OF_PROGRAM = {"torchrun": "torch", "mpirun": "openmpi", "az": "azure-cli"}
_PACKAGE_OF_PROGRAM |= {name: name for name in ("accelerate", "deepspeed", "mlflow", "uv")}


def filled(template: str, situation: Situation, defaults: dict[str, str]) -> str:
    """The template with each <name> replaced by a pattern's group, a default or a term."""

    def value(placeholder: re.Match[str]) -> str:
        name = placeholder[1]
        if name in situation.groups:
            text = situation.groups[name]
            if name == "arguments" and text.startswith("'"):  # The items of a list.
                text = text.replace("', '", " ").strip("'")
            return printable(text[:200]) if name == "reason" else shown(in_code(text))
        return defaults[name] if name in defaults else TERMS[name](situation)

    return _PLACEHOLDER.sub(value, template)


def term(function: Term) -> Term:
    TERMS[function.__name__] = function
    return function


def _now(value: object) -> str:
    return "" if value is None else f" (now {printable(str(value))})"


def _in_file(situation: Situation) -> str:
    return f" in {nearby(situation.job.file)}" if situation.job.file else ""


@term
def packages(situation: Situation) -> str:
    file = file_to_edit(situation.job)
    return nearby(file) if file else environment(situation)


@term
def environment(situation: Situation) -> str:
    """Where Python's version and the system's packages are chosen."""
    job = situation.job
    if file := job.conda_file or job.dockerfile:
        return nearby(file)
    if job.environment and job.environment.startswith("azureml:"):
        return f"a new version of the environment {shown(job.environment)}, or one of your own"
    if job.environment:
        return f"a `conda_file` beside the image {shown(job.environment)}"
    return "the job's conda file or Dockerfile"


@term
def pinned_in(situation: Situation) -> str:
    return situation.line_that_lists(situation.groups.get("pin", "")) or packages(situation)


@term
def pin_for_pip(situation: Situation) -> str:
    name, version, *_ = situation.groups["pin"].split("=")
    return shown(f"{name.strip()}=={version.strip()}")


@term
def pin_hint(situation: Situation) -> str:
    pin = situation.groups["pin"]
    name = re.split(r"[^\w.-]", pin)[0]
    if "+" in pin:
        return "; a version with a + is only on its maker's index, so add `--extra-index-url`"
    if name.isidentifier() and (package := package_for(name)) != name.lower().replace("_", "-"):
        return f"; the package for `import {name}` is {package}"
    return ""


@term
def built_package(situation: Situation) -> str:
    """The package that failed to build: as pip's error names it, or the last that pip fetched."""
    assert situation.error is not None
    before = "\n".join(line.text for line in situation.error.before)
    names = [situation.groups.get("pin"), *re.findall(r"(?m)^Collecting (\S+)", before)[-1:]]
    return next((shown(name) for name in names if name), "a package")


@term
def dockerfile(situation: Situation) -> str:
    return nearby(situation.job.dockerfile) if situation.job.dockerfile else "the Dockerfile"


@term
def requirements_fix(situation: Situation) -> str:
    if situation.job.dockerfile:
        return f"COPY it into the image before the RUN that reads it, in {dockerfile(situation)}"
    where = nearby(situation.job.conda_file) if situation.job.conda_file else "the conda file"
    return (
        f"list its pins under `pip:` in {where}, in place of `-r`, since no other file reaches "
        "the build; or use a Docker context (`environment.build`) that copies it"
    )


@term
def importer(situation: Situation) -> str:
    library = situation.importing_library
    return package_for(library) if library else "what imports it"


@term
def module_package(situation: Situation) -> str:
    return package_for(situation.groups["module"])


@term
def standard_name_fix(situation: Situation) -> str:
    name = f"{situation.groups['module']}.{situation.groups['name']}"
    return python_version_fix(situation, name) or (
        f"correct the import, or in {environment(situation)}, pin a Python that has it"
    )


def python_version_fix(situation: Situation, name: str) -> str | None:
    """The fix for a name that the standard library gained or lost, or None for any other."""
    where = environment(situation)
    if name in ADDED:
        return f"take Python {dotted(ADDED[name])} or newer in {where}"
    if name not in REMOVED:
        return None
    removal = REMOVED[name]
    older = f"pin python<{dotted(removal.version)} in {where}"
    if not situation.importing_library:
        return f"{removal.fix}, or {older}"
    backport = f"add {removal.backport} to {packages(situation)}, " if removal.backport else ""
    return f"upgrade {importer(situation)}, {backport}or {older}"


@term
def code(situation: Situation) -> str:
    return f"the `code` folder{_now(situation.job.code and nearby(situation.job.code))}"


@term
def compute(situation: Situation) -> str:
    name = situation.job.compute or situation.job.instance_type
    return f"the compute {shown(name)}" if name else "the job's compute"


@term
def identity(situation: Situation) -> str:
    if situation.job.identity == "user_identity":
        return "yourself, as whom the job runs,"
    return "the identity that the job runs as"


@term
def identity_now(situation: Situation) -> str:
    if situation.outline is None:
        return ""
    return _now(situation.job.identity or "unset")


@term
def instance_type_now(situation: Situation) -> str:
    return _now(situation.job.instance_type)


@term
def processes_now(situation: Situation) -> str:
    return _now(situation.job.processes_per_node)


@term
def timeout_now(situation: Situation) -> str:
    return _now(situation.job.timeout)


def _sizes_now(situation: Situation, *, of_workers: bool) -> str:
    sizes = situation.job.sizes.items()
    named = [f"`{name}` is {size}" for name, size in sizes if ("workers" in name) == of_workers]
    return f" ({printable(', '.join(named))})" if named else ""


@term
def batch_now(situation: Situation) -> str:
    return _sizes_now(situation, of_workers=False)


@term
def workers_now(situation: Situation) -> str:
    return _sizes_now(situation, of_workers=True)


@term
def raise_shm_size(situation: Situation) -> str:
    key, present = f"`resources.shm_size`{_in_file(situation)}", situation.job.shm_size
    if present is None:
        default = "from its default of 2g" if situation.outline else "(2g unless it is set)"
        return f"raise {key} {default} to {4 * _DEFAULT_SHM_GIB}g or more"
    size = re.fullmatch(r"(\d{1,15})([bkmg])b?", present.lower())
    if size is None:
        return f"raise {key}{_now(present)}"
    larger = max(4 * _DEFAULT_SHM_GIB, round(2 * int(size[1]) * _GIB_PER_UNIT[size[2]]))
    return f"raise {key} from {present} to {larger}g or more"


@term
def memory_fix(situation: Situation) -> str:
    return (
        f"use fewer loader workers{workers_now(situation)}, smaller batches{batch_now(situation)} "
        "or a smaller read-ahead, load the data in pieces, or take a size with more memory"
        + instance_type_now(situation)
    )


@term
def an_output(situation: Situation) -> str:
    if outputs := situation.job.outputs:
        return f"pass `${{{{outputs.{printable(outputs[0])}}}}}` to the script"
    return (
        "declare one under `outputs` and pass `${{outputs.NAME}}` to the script, or use ./outputs"
    )


@term
def last_frame(situation: Situation) -> str:
    frames = situation.error.frames if situation.error else []
    return f"{printable(in_code(frames[-1].file))}:{frames[-1].number}" if frames else "a file"


@term
def shell_script(situation: Situation) -> str:
    named = re.match(r"(\S+\.(?:ba)?sh): ", situation.error.text if situation.error else "")
    return shown(in_code(named[1])) if named else "it"


@term
def run_as_module(situation: Situation) -> str:
    script = situation.script
    module = script.removesuffix(".py").replace("/", ".") if script and "/" in script else None
    return f"`python -m {printable(module or 'PACKAGE.MODULE')}`"


@term
def bare_flag(situation: Situation) -> str:
    return printable(situation.groups["flag"].rpartition("/")[2])


@term
def argument_fix(situation: Situation) -> str:
    given = re.findall(r"(?<![\w-])--?[A-Za-z][\w.-]*", situation.groups["arguments"])
    if not given:
        return (
            "put the value before it in double quotes in the job's `command`, since the shell "
            "splits it at spaces; a switch (`store_true`) takes no value"
        )
    if given[0] in ("--local-rank", "--local_rank"):
        return "start the script with torchrun, and read LOCAL_RANK from the environment"
    taken = _flags_in_usage(situation) - set(given)
    # `closest` reads - and _ alike, so it also finds --batch-size for --batch_size.
    if meant := closest(given[0], taken, 0.75):
        return f"write {printable(meant)} in place of {printable(given[0])} in the job's `command`"
    return (
        f"remove {printable(given[0])} from the job's `command`, or add it to the script's parser"
    )


def _flags_in_usage(situation: Situation) -> set[str]:
    """The flags that the script takes, as argparse prints them or click suggests them."""
    assert situation.error is not None
    before = "\n".join(line.text for line in situation.error.before)
    usage = before.rpartition("usage: ")[2] if "usage: " in before else ""
    suggested = re.split("Did you mean|Possible options", situation.error.text)[1:]
    return set(re.findall(r"--[A-Za-z][\w-]*", " ".join((usage, *suggested))))


@term
def script_fix(situation: Situation) -> str:
    path = in_code(situation.groups["file"])
    if situation.outline and situation.job.file and not situation.job.code:
        return f"add `code`{_in_file(situation)}, the folder that holds it"
    found = situation.find_in_code(PurePosixPath(path).name)
    if found and found != path:
        return f"write {shown(found)} in the job's `command`, which starts in {code(situation)}"
    return (
        f"give its path from {code(situation)}, where the command starts, and check that no "
        ".amlignore or .gitignore leaves it out"
    )


@term
def program_fix(situation: Situation) -> str:
    program = situation.groups["program"]
    if " " in program:
        return "give subprocess a list, with the program and each argument apart"
    if program.endswith((".py", ".sh")):
        return f"start it with `{'python' if program.endswith('.py') else 'bash'}` in the command"
    if program in ("source", "[["):
        return "run the script with bash, since sh does not have it"
    if situation.used_local_python:
        return f"correct its name, or install it on your machine and in {environment(situation)}"
    if program == "python":
        return "write python3, or take an image that has Python on its PATH"
    if package := _PACKAGE_OF_PROGRAM.get(program):
        where = environment(situation) if program == "mpirun" else packages(situation)
        return f"add {package} to {where}"
    return f"correct its name, or install it in {environment(situation)}"


@term
def file_fix(situation: Situation) -> str:
    path = in_code(situation.groups["file"])
    if port := re.search(r"/(?:INPUT_|inputs/|mounts/)(\w+)", situation.groups["file"]):
        return (
            f"check that the data of input {shown(port[1])} has it; the input's `path` is itself "
            "the top folder, and a uri_file is the file"
        )
    if re.match(r"azureml:|https?:|wasbs?:|abfss?:", path):
        return (
            "declare it under `inputs` with `type: uri_file` or uri_folder, so that it is mounted"
        )
    if re.match(r"[A-Za-z]:\\|/(?:home|Users)/|\.\./", path):
        return (
            "only `code` and `inputs` reach the node: make it an input, and pass `${{inputs.NAME}}`"
        )
    found = situation.find_in_code(PurePosixPath(path).name)
    if found and found != path and not path.startswith("/"):
        return f"write {shown(found)}, since the command starts in {code(situation)}"
    return (
        f"to read it, put it in {code(situation)} and out of .amlignore and .gitignore, or pass it "
        "as an input; to write it, make its folder first"
    )


@term
def distribution_fix(situation: Situation) -> str:
    variable, present = situation.groups["variable"], situation.job.distribution
    default = f"read it with a default: `os.environ.get('{variable}', ...)`"
    needed = distribution_for(variable)
    if needed is None:
        return f"no `distribution` is documented to set it, so {default}"
    if (needed, present) == ("mpi", "pytorch"):
        return "read RANK, LOCAL_RANK and WORLD_SIZE, which `distribution.type: pytorch` sets"
    if present == needed:
        return default
    now = _now(present or "unset") if situation.outline else ""
    return f"set `distribution: {{type: {needed}}}`{_in_file(situation)}{now}, or {default}"
