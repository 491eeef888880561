"""Chooses among a Dockerfile's installs where Docker would not run them all."""

from collections.abc import Mapping
from typing import NamedTuple

from amlio.environments.docker_installs import InstallerRun


class LikelyRun(NamedTuple):
    run: InstallerRun
    is_a_guess: bool
    """Docker runs it only if a command that amlio does not run has some result."""


def likely_runs(runs: Mapping[int, InstallerRun], of_conda: set[int]) -> dict[int, LikelyRun]:
    """The runs to repeat on this machine, by their numbers.

    Of an `if` or `case`, that is the first branch that installs. Of `a || b`, it is both if both
    are pip's, and otherwise the first.
    """
    likely = {}
    taken: dict[int, int] = {}
    chains: dict[int, dict[int, set[int]]] = {}  # The runs of each attempt of each chain.
    for number, run in runs.items():
        flow = run.command.flow
        if any(taken.setdefault(choice, branch) != branch for choice, branch in flow.branches):
            continue
        attempts = chains.setdefault(flow.chain, {})
        earlier = [numbers for attempt, numbers in attempts.items() if attempt < flow.attempt]
        # conda's packages are all solved at once, so none can wait for a failure.
        if earlier and (number in of_conda or earlier[-1] <= of_conda or run.is_of_a_conda_file):
            continue
        attempts.setdefault(flow.attempt, set()).add(number)
        is_a_guess = bool(flow.branches) or 0 not in attempts
        likely[number] = LikelyRun(run, is_a_guess)
    return likely
