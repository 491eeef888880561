"""A sweep's search space, with its bindings filled in, and random draws from it."""

import itertools
import math
import random
from collections.abc import Mapping
from typing import Any, NamedTuple

from amlio.backends.local.refusals import refusal
from amlio.diagnostics import shown
from amlio.spec.bindings import bound_literal
from amlio.spec.graph import Step
from amlio.spec.search import Draw, Search

Point = dict[str, Any]
"""A trial's parameters, by name."""


class Distribution(NamedTuple):
    kind: str
    values: tuple[Any, ...] = ()
    """Those of a choice. One that is a dict may hold further distributions."""
    numbers: Mapping[str, float] = {}
    """Its bounds and the like, under the names that the job's file gives them."""
    log_base: float = math.e

    def draw(self, generator: random.Random) -> Any:
        numbers = self.numbers
        if self.kind == "choice":
            chosen = generator.choice(self.values)
            return draw_point(chosen, generator) if isinstance(chosen, dict) else chosen
        if self.kind == "randint":
            return generator.randrange(int(numbers["upper"]))
        if self.kind.endswith("uniform"):
            value = generator.uniform(numbers["min_value"], numbers["max_value"])
        else:
            value = generator.gauss(numbers["mu"], numbers["sigma"])
        if "log" in self.kind:
            value = math.exp(value * math.log(self.log_base))
        return self.rounded(value)

    def rounded(self, value: float) -> float:
        if "q" not in self.numbers:
            return value
        step = self.numbers["q"]
        return round(round(value / step) * step, 15)  # Or three times 0.1 would not be 0.3.


Space = dict[str, Any]
"""By name, a distribution or, within a choice, also a fixed value."""


def draw_point(space: Space, generator: random.Random) -> Point:
    return {
        name: each.draw(generator) if isinstance(each, Distribution) else each
        for name, each in space.items()
    }


def kinds_in(space: Space) -> set[str]:
    """The types of the space's distributions, at every depth."""
    kinds = set()
    for each in space.values():
        if isinstance(each, Distribution):
            kinds.add(each.kind)
            for value in each.values:
                if isinstance(value, dict):
                    kinds |= kinds_in(value)
    return kinds


def axes_of(space: Space) -> list[list[Any]] | None:
    """All the values of each parameter. None unless each is a choice, at every depth."""
    axes = []
    for each in space.values():
        values = _all_values(each) if isinstance(each, Distribution) else [each]
        if values is None:
            return None
        axes.append(values)
    return axes


def _all_values(distribution: Distribution) -> list[Any] | None:
    if distribution.kind != "choice":
        return None
    values = []
    for value in distribution.values:
        if not isinstance(value, dict):
            values.append(value)
        elif (axes := axes_of(value)) is not None:
            values += [dict(zip(value, each, strict=True)) for each in itertools.product(*axes)]
        else:
            return None
    return values


def read_space(step: Step, search: Search) -> Space:
    """Reads the search space, and refuses one from which nothing can be drawn."""
    if not search.search_space:
        raise refusal(search.at("search_space"), "the sweep has no `search_space`", "add one")
    reader, space = _Reader(step, _log_base(search)), {}
    for name, parameter in search.search_space.items():
        try:
            space[name] = reader.distribution(parameter.spot.value)
            space[name].draw(random.Random(0))
        except (LookupError, TypeError, ValueError, ArithmeticError) as error:
            message = f"no value can be drawn from the search space of {shown(name)}"
            fix = "give its `type`, and its `values` or bounds; a binding must lead to a value"
            raise refusal(parameter.spot, message, fix) from error
    return space


def _log_base(search: Search) -> float:
    written = search.sampling_algorithm.at("logbase")
    try:
        return math.e if written.value in (None, "e") else float(written.value)
    except ValueError as error:
        message = f"`logbase` cannot be {shown(written.value)}"
        raise refusal(written, message, "write e, or a number above 0") from error


class _Reader(NamedTuple):
    step: Step
    log_base: float

    def distribution(self, fields: dict[str, Any]) -> Distribution:
        kind = fields["type"]
        if kind == "choice":
            return Distribution(kind, tuple(map(self._choice, fields["values"])))
        numbers = {key: self._number(fields[key]) for key in Draw.KEYS_BY_TYPE[kind]}
        return Distribution(kind, numbers=numbers, log_base=self.log_base)

    def _choice(self, value: Any) -> Any:
        if not isinstance(value, dict):
            return self._bound(value)
        return {
            name: self.distribution(each) if isinstance(each, dict) else self._bound(each)
            for name, each in value.items()
        }

    def _number(self, value: Any) -> float:
        """A bound or `q` as a number. An integer stays one, so that its multiples do too."""
        number = self._bound(value)
        return number if isinstance(number, int) else float(number)

    def _bound(self, value: Any) -> Any:
        if literal := bound_literal(self.step, value):
            return literal.value
        if isinstance(value, str) and value.startswith("${{parent."):
            raise ValueError(value)
        return value
