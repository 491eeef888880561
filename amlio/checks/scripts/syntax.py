"""The rule about scripts that no Python can read."""

import re
from collections.abc import Iterator

from amlio.checks.facts import Facts
from amlio.checks.registry import ERROR, Problem, Skipped, rule
from amlio.checks.scripts.versions import python_of
from amlio.diagnostics import shown
from amlio.scripts import grammar
from amlio.scripts.launches import Language
from amlio.scripts.modules import Module
from amlio.scripts.outline import Reach
from amlio.scripts.programs import programs_of
from amlio.scripts.reading import reading_of
from amlio.scripts.standard_library import Version, python_name
from amlio.spec import CommandJob
from amlio.syntax.text import Mark

# Python 3.6 took `async` as a name, and Python 2 is another language.
_OLDEST_JUDGED = (3, 7)


@rule("script-syntax", ERROR)
def script_syntax(job: CommandJob, facts: Facts) -> Iterator[Problem | Skipped]:
    """A script that the job runs or imports is not valid Python."""
    yield from _too_large(job)
    for program in programs_of(job):
        version = python_of(program, facts.contents(job.environment))
        if version and version < _OLDEST_JUDGED:
            continue
        for module, reach in program.modules.items():
            found = _fault_of(module, version) if reach > Reach.GUARDED else None
            if isinstance(found, Problem):
                # In a file that it only imports, Python may pass over bad bytes in a comment.
                may_be_tolerated = (
                    module.source.undecodable is not None and module is not program.entry
                )
                yield found._replace(is_doubtful=may_be_tolerated or not program.is_certain(reach))
            elif found:
                yield found


def _too_large(job: CommandJob) -> Iterator[Skipped]:
    for launch in reading_of(job).launches:
        if launch.language is not Language.PYTHON or launch.module is not None:
            continue
        if launch.code and launch.path and launch.code.has_file(launch.path):
            yield Skipped(f"{shown(launch.path)} is over 1 MB, or cannot be read")


def _fault_of(module: Module, version: Version | None) -> Problem | Skipped | None:
    source = module.source
    if source.undecodable is not None:
        message = "Python cannot decode the script, as it is not UTF-8 text"
        return Problem(Mark(module.text, source.undecodable), message, "save it as UTF-8")
    error = grammar.error_in(source)
    if error is None:
        return None
    feature = grammar.newer_feature(source, error)
    if feature and version and version < feature.since:
        return None  # `python-version` says so.
    if feature:
        own = python_name(grammar.OWN_VERSION)
        return Skipped(f"{shown(module.path)} may have syntax that is newer than {own}")

    line = module.text.line(error.lineno or 1)
    column = min(max((error.offset or 1) - 1, 0), len(line))
    mark = Mark(module.text, module.text.offset(error.lineno or 1, column))
    if grammar.NOTEBOOK_LINE.match(line):
        fix = "remove it; a package belongs in the environment, and a program in the command"
        return Problem(mark, "this line is for a notebook, and is not Python", fix)
    if re.match(r"(<{7}|={7}|>{7})", line):
        return Problem(mark, "the script has the marks of a merge conflict", "finish the merge")
    return Problem(mark, f"Python cannot read this: {error.msg}", "correct the script")
