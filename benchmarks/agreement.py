"""How many of the one-edit mutants that the SDK refuses are flagged by `validate`.

The files are those of `tests/sound`, or those that the SDK takes in `$AMLIO_BENCH_FILES`, a folder.
`$AMLIO_BENCH_SAMPLE` limits the mutants of each kind to a seeded sample of that size.
"""

import os
import random
import shutil
from collections import Counter
from pathlib import Path

from benchmarks.timing import verdict
from tests.support.mutants import (
    KINDS,
    SOUND,
    Mutant,
    findings,
    in_place,
    kind_of,
    mutants,
    sdk_refusal,
    sound_files,
)


def run(folder: Path) -> None:
    strangers = os.environ.get("AMLIO_BENCH_FILES")
    copy = folder.resolve() / "files"
    shutil.copytree(
        strangers or SOUND,
        copy,
        ignore=shutil.ignore_patterns(".git"),
        ignore_dangling_symlinks=True,
    )
    if strangers:
        kinds = {path: kind_of(path) for path in sorted(copy.rglob("*.y*ml")) if path.is_file()}
    else:
        kinds = {path: kind for kind in KINDS for path in sound_files(kind, copy)}
    for kind in KINDS:
        paths = [path for path in kinds if kinds[path] == kind and sdk_refusal(path, kind) is None]
        if paths:
            _compare(kind, paths, copy)


def _candidates(paths: list[Path], folder: Path) -> list[tuple[Path, Mutant]]:
    # A stranger's step may name a file outside the copy, which is not ours to edit.
    candidates = [
        (path, mutant)
        for path in paths
        for mutant in mutants(path)
        if mutant.file.is_relative_to(folder)
    ]
    size = int(os.environ.get("AMLIO_BENCH_SAMPLE", len(candidates)))
    return random.Random(0).sample(candidates, min(size, len(candidates)))


def _compare(kind: str, paths: list[Path], folder: Path) -> None:
    before = {path: findings(path) for path in paths}
    candidates = _candidates(paths, folder)
    refused = flagged = errors = 0
    stricter: Counter[str] = Counter()
    for path, mutant in candidates:
        with in_place(mutant.file, mutant.text):
            is_refused = sdk_refusal(path, kind) is not None
            new = findings(path) - before[path]
        error_rules = [finding.rule for finding in new if finding.severity == "error"]
        if is_refused:
            refused += 1
            flagged += bool(new)
            errors += bool(error_rules)
        elif error_rules:
            stricter[min(error_rules)] += 1

    print(f"{kind}: {len(paths)} files, {len(candidates):,} mutants")
    if refused:
        share = flagged / refused
        print(
            f"  the SDK refuses {refused:,}; amlio flags {flagged:,}, {errors:,} as errors; "
            f"{share:.1%} (98%: {verdict(share >= 0.98)})"
        )
    print(
        f"  the SDK takes {len(candidates) - refused:,}; amlio gives errors to {stricter.total():,}"
    )
    for rule, count in stricter.most_common():
        print(f"    {rule}: {count:,}")
