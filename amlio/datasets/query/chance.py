"""Makes random choices follow from the seed.

Which row gets which draw depends on DuckDB's plan, and users rely on a seed for their splits. So a
query that draws reads the index as it is stored, and gets nothing added that would change the plan.
"""

from itertools import count
from typing import Any

from sqlglot import exp

from amlio.datasets.query.scopes import Scopes
from amlio.datasets.query.trees import filled, is_chance

_SEEDS = 2**31
_HASHED = "(md5_number_lower(_salt || _sample) >> 11) / 9007199254740992"
# DuckDB times the parts of an AND or OR and after so many batches swaps them, so that other rows
# get the draws. It leaves them as written if one might raise an error.
_BATCHES_BEFORE_A_SWAP = 25
_IN_WRITTEN_ORDER = "COALESCE(_draw, error('no random number'))"
_ADDING_ROWS = (exp.Join, exp.Explode, exp.Unnest, exp.GenerateSeries, exp.SetOperation, exp.Pivot)


class WindowChance:
    """Replaces RANDOM() in a window, where DuckDB will not sort by it, with a hash of the id."""

    def __init__(self, seed: int, scopes: Scopes) -> None:
        self._seed, self._scopes, self._draws = seed, scopes, count()

    def settle(self, query: exp.Expr) -> None:
        for chance in list(query.find_all(exp.Rand)):
            found = self._scopes.find(exp.column("id"))
            if found and chance.find_ancestor(exp.Window, exp.Select) is not chance.parent_select:
                salt = exp.Literal.string(f"{self._seed}:{next(self._draws)}:")
                sample = exp.column("id", found.source.name or None, quoted=True)
                chance.replace(filled(_HASHED, salt=salt, sample=sample))


def draws(tree: exp.Expr) -> bool:
    """Whether the query uses RANDOM() or a sample."""
    return tree.find(exp.Rand, exp.TableSample) is not None


def set_seed(connection: Any, seed: int) -> None:
    connection.execute("SELECT setseed(?)", [seed % _SEEDS / _SEEDS]).fetchall()


def make_repeatable(tree: exp.Expr, seed: int, batches: int) -> None:
    """Changes a translated query in place, for what DuckDB's `setseed` does not settle."""
    _seed_samples(tree, seed)
    if batches <= _BATCHES_BEFORE_A_SWAP and not tree.find(*_ADDING_ROWS):
        return
    for draw in list(filter(is_chance, tree.walk())):
        if draw.find_ancestor(exp.And, exp.Or):
            draw.replace(filled(_IN_WRITTEN_ORDER, draw=draw))


def _seed_samples(tree: exp.Expr, seed: int) -> None:
    """Gives each USING SAMPLE a seed, since it has a generator of its own."""
    for number, sample in enumerate(tree.find_all(exp.TableSample)):
        method = sample.text("method").upper()
        if sample.args.get("seed") or method == "RESERVOIR":
            continue
        sample.set("seed", exp.Literal.number((seed + number * 1_000_003) % _SEEDS))
        if sample.args.get("percent"):
            # The default takes or leaves 2,048 neighbours at once: all or none of a small dataset.
            sample.set("method", exp.var("BERNOULLI"))
