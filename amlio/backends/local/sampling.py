"""The parameters of a sweep's trials."""

import itertools
import math
import random
from collections.abc import Iterator, Mapping
from typing import Any

from amlio.diagnostics import AmlioError, shown

_LARGEST_SHUFFLED_GRID = 100_000


def trial_parameters(sweep: Mapping[str, Any]) -> Iterator[dict[str, Any]]:
    """Checks the whole search space before it gives the first."""
    algorithm, space = sweep.get("sampling_algorithm", "random"), sweep.get("search_space")
    options = algorithm if isinstance(algorithm, dict) else {"type": algorithm}
    kind = str(options.get("type")).lower()
    if kind not in ("grid", "random"):
        message = f"{shown(kind)} sampling needs the trials' metrics, which only Azure ML collects"
        raise AmlioError(message, "for a local run, add --set sampling_algorithm=random")
    if not isinstance(space, dict) or not space:
        raise AmlioError("the sweep has no `search_space`", "add one")
    generator = random.Random(str(options["seed"]) if "seed" in options else None)
    for name, fields in space.items():
        try:
            _draw(fields, random.Random())
        except (LookupError, TypeError, ValueError, ArithmeticError) as error:
            message = f"the search space of {shown(name)} is incomplete or of an unknown type"
            raise AmlioError(message, "give its `type`, and `values` or its bounds") from error
    choices = [fields["values"] for fields in space.values() if fields["type"] == "choice"]
    if len(choices) == len(space) and (
        kind == "grid" or math.prod(map(len, choices)) <= _LARGEST_SHUFFLED_GRID
    ):
        grid: Any = itertools.product(*choices)
        if kind == "random":  # No point is tried twice.
            generator.shuffle(grid := list(grid))
        return (dict(zip(space, values, strict=True)) for values in grid)
    if kind == "grid":
        raise AmlioError("grid sampling takes only `choice` parameters", "use random sampling")
    return (
        {name: _draw(fields, generator) for name, fields in space.items()}
        for _ in itertools.count()
    )


def _draw(fields: Any, generator: random.Random) -> Any:
    kind = fields["type"]
    if kind == "choice":
        return generator.choice(list(fields["values"]))
    if kind == "randint":
        return generator.randrange(int(fields["upper"]))
    shape = kind.removeprefix("q").removeprefix("log")
    draw, keys = {
        "uniform": (generator.uniform, ("min_value", "max_value")),
        "normal": (generator.gauss, ("mu", "sigma")),
    }[shape]
    value = draw(*(float(fields[key]) for key in keys))
    value = math.exp(value) if "log" in kind else value
    return round(value / fields["q"]) * fields["q"] if kind.startswith("q") else value
