"""What `validate` makes of real projects: their findings, their parsers, and typos put into them.

The projects are the folders in `$AMLIO_BENCH_REPOSITORIES`, or else the samples. Nothing of them is
run. Whether a finding is right takes reading, so those on scripts and environments are listed.
"""

import os
import random
import re
import shutil
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from amlio.checks.file_search import Selection, load_file
from amlio.checks.registry import CHECKS
from amlio.checks.subjects import Subjects
from amlio.diagnostics import InvalidJob
from amlio.scripts.launches import Launch
from amlio.scripts.parsers.finding import parser_of
from amlio.scripts.reading import reading_of
from amlio.spec import CommandJob, Project
from amlio.spec.discovery import yaml_files
from amlio.spec.kinds import read_spec
from amlio.syntax.document import Document
from tests.support.cli import amlio
from tests.support.mutants import findings, in_place

SAMPLES = Path(__file__).parents[1] / "samples"
PACKAGES = ("amlio.checks.arguments", "amlio.checks.environments", "amlio.checks.scripts")
LISTED_RULES = {each.rule for each in CHECKS if each.function.__module__.startswith(PACKAGES)}
TYPO_RULES = ("unknown-argument", "ignored-argument")


def run(folder: Path) -> None:
    given = Path(os.environ.get("AMLIO_BENCH_REPOSITORIES", SAMPLES))
    total: Counter[str] = Counter()
    for original in sorted(filter(Path.is_dir, given.iterdir())):
        copy = folder.resolve() / original.name
        shutil.copytree(original, copy, symlinks=True, ignore=shutil.ignore_patterns(".git"))
        print(original.name)
        total += _list_findings(copy) + _count_parsers_and_typos(copy)
        shutil.rmtree(copy)
    print(f"{total['files']:,} files: {total['error']} errors, {total['warning']} warnings")
    print(f"scripts with argparse: {total['scripts']}, of which {total['readable']} can be read")
    print(f"typos in a flag of a readable parser: {total['typos']}, found {total['found']}")


def _list_findings(project: Path) -> Counter[str]:
    report = amlio("validate", project, "--format", "json").json
    listed = [each for each in report["findings"] if each["rule"] in LISTED_RULES]
    for each in listed:
        place = f"{os.path.relpath(each['file'], project)}:{each['line']}"
        print(f"  {place}: {each['severity']}: {each['message']} [{each['rule']}]")
    return Counter(each["severity"] for each in listed) + Counter(files=report["files"])


def _count_parsers_and_typos(project: Path) -> Counter[str]:
    """Counts each script once, and puts a typo into the first file that passes it a flag."""
    scripts: set[str] = set()
    readable: set[str] = set()
    is_typo_found: dict[str, bool] = {}
    for path in yaml_files(project):
        if not path.resolve().is_relative_to(project):
            continue  # A link may lead out of the copy, to a file that is not ours to edit.
        for launch in _argparse_launches(path):
            script = os.path.abspath(f"{launch.code.root}/{launch.path}")
            scripts.add(script)
            if parser_of(launch) is None:
                continue
            readable.add(script)
            if script in is_typo_found:
                continue
            if text := _with_a_typo(path, launch):
                is_typo_found[script] = _has_new_finding(path, text)
                if not is_typo_found[script]:
                    print(f"  missed a typo in {path.relative_to(project)}")
    return Counter(
        scripts=len(scripts),
        readable=len(readable),
        typos=len(is_typo_found),
        found=sum(is_typo_found.values()),
    )


def _argparse_launches(path: Path) -> Iterator[Launch]:
    """Each start of a script that mentions argparse, by the file's commands."""
    file = load_file(path, is_named=False, selection=Selection.EVIDENT)
    if file is None or file.kind not in ("job", "component"):
        return
    if not isinstance(file.content, Document):
        return
    try:
        subjects = Subjects(read_spec(file.kind, file.content, Project()))
    except InvalidJob:
        return
    for job in (each for each in subjects if isinstance(each, CommandJob)):
        for launch in reading_of(job).launches:
            if launch.module and "argparse" in launch.module.source.content:
                yield launch


def _with_a_typo(path: Path, launch: Launch) -> str | None:
    """The file's text, with a letter dropped from one of the flags that it passes to the script."""
    text = path.read_text(encoding="utf-8", errors="replace")
    places = []
    for argument in launch.arguments:
        if flag := re.match(r"--\w[\w-]{2,}", argument.value):
            matches = list(re.finditer(rf"(?<![\w-]){flag[0]}(?![\w-])", text))
            if len(matches) == 1:  # Otherwise it is unclear which one reaches this script.
                places.append(matches[0])
    if not places:
        return None
    chance = random.Random(path.name)
    place = chance.choice(places)
    # Without its last letter, a flag would be an abbreviation, which argparse accepts.
    dropped = chance.randrange(place.start() + len("--"), place.end() - 1)
    return text[:dropped] + text[dropped + 1 :]


def _has_new_finding(path: Path, text: str) -> bool:
    before = findings(path)
    with in_place(path, text):
        return any(each.rule in TYPO_RULES for each in findings(path) - before)
