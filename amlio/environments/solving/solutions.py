"""Solves many environments side by side, and looks up the solution of each."""

import threading
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from amlio.diagnostics.reporter import Reporter
from amlio.environments.contents import Contents
from amlio.environments.requirements import Requirement
from amlio.environments.solving import cache
from amlio.environments.solving.answers import Refusal
from amlio.environments.solving.recipes import Recipe, recipe_of, requirements_by_command
from amlio.environments.solving.rehearsal import Solution, rehearse
from amlio.environments.solving.solvers import Solvers
from amlio.system.threads import in_parallel

_WORKERS = 4  # Each solver opens many connections, and rattler holds a channel in memory.
_NOT_SOLVED = Solution(None, [], [])


class Unmet(NamedTuple):
    """A refusal, in terms of what the user wrote."""

    culprit: Requirement
    others: list[Requirement]
    refusal: Refusal


class Solutions:
    """The solution of each environment, as plain data for rules to read."""

    def __init__(self, by_recipe: Mapping[Recipe, Solution]) -> None:
        self._by_recipe = by_recipe

    def of(self, contents: Contents) -> Solution:
        return self._by_recipe.get(recipe_of(contents), _NOT_SOLVED)

    def unmet_in(self, contents: Contents) -> list[Unmet]:
        commands = requirements_by_command(contents)
        unmet = []
        for position, refusal in self.of(contents).refusals:
            requirements = commands[position]
            others = [requirements[index] for index in refusal.others]
            unmet.append(Unmet(requirements[refusal.culprit], others, refusal))
        return unmet


def solve_all(environments: Iterable[Contents]) -> Solutions:
    recipes = [each for each in dict.fromkeys(map(recipe_of, environments)) if each.commands]
    solvers = Solvers()
    cache.drop_expired()

    with Reporter().transfer("solving environments", len(recipes), in_bytes=False) as advance:

        def solved(recipe: Recipe) -> tuple[Recipe, Solution]:
            solution = rehearse(recipe, solvers)
            advance(1)
            return recipe, solution

        return Solutions(dict(in_parallel(solved, recipes, _WORKERS, threading.Event())))
