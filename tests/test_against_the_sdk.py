"""Whatever the real SDK refuses to load or validate, `amlio validate` flags."""

import random
import shutil
from pathlib import Path

import pytest

from tests.support.mutants import (
    KINDS,
    SOUND,
    findings,
    in_place,
    mutants,
    sdk_refusal,
    sound_files,
)

SEED = 16
# How many refused mutants each kind is held to. The SDK takes a third of a second to refuse a
# pipeline, and components and schedules may hold one. `benchmarks/agreement.py` tries them all.
REFUSALS = {
    "command": 50,
    "sweep": 100,
    "pipeline": 50,
    "component": 50,
    "environment": 50,
    "data": 50,
    "schedule": 50,
}


@pytest.mark.parametrize(
    ("kind", "path"),
    [
        pytest.param(kind, path, id=f"{kind}/{path.name}")
        for kind in KINDS
        for path in sound_files(kind)
    ],
)
def test_a_sound_file_passes_both(kind, path):
    assert sdk_refusal(path, kind) is None
    assert findings(path) == set()


@pytest.mark.parametrize("kind", KINDS)
def test_what_the_sdk_refuses_is_flagged(kind):
    folder = shutil.copytree(SOUND, Path("sound").resolve())
    # What amlio says of a file before the edit is no credit to it.
    before = {path: findings(path) for path in sound_files(kind, folder)}
    candidates = [(path, mutant) for path in before for mutant in mutants(path, SEED)]
    random.Random(SEED).shuffle(candidates)

    refused, misses = 0, []
    for path, mutant in candidates:
        with in_place(mutant.file, mutant.text):
            reason = sdk_refusal(path, kind)
            if reason is None:
                continue
            refused += 1
            if not findings(path) - before[path]:
                misses.append(f"{mutant} (checking {path.name})\n    {reason[:300]}")
        if refused == REFUSALS[kind]:
            break

    assert refused == REFUSALS[kind], "the SDK refused too few mutants to judge by"
    flagged = refused - len(misses)
    summary = f"amlio flagged {flagged} of {refused}, and missed:"
    assert flagged >= 0.98 * refused, "\n".join([summary, *misses])
