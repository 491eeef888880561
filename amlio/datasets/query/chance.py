"""Makes random choices follow from the seed."""

from itertools import count
from typing import Any

from sqlglot import exp

from amlio.datasets.query.scopes import Scopes
from amlio.datasets.query.trees import filled

_SEEDS = 2**31
_HASHED = "(md5_number_lower(_salt || _sample) >> 11) / 9007199254740992"


class WindowChance:
    """DuckDB will not order a window by RANDOM(), so there it is a hash of the sample's id."""

    def __init__(self, seed: int, scopes: Scopes) -> None:
        self._seed, self._scopes, self._draws = seed, scopes, count()

    def settle(self, query: exp.Expr) -> None:
        for chance in list(query.find_all(exp.Rand)):
            found = self._scopes.find(exp.column("id"))
            if found and chance.find_ancestor(exp.Window, exp.Select) is not chance.parent_select:
                salt = exp.Literal.string(f"{self._seed}:{next(self._draws)}:")
                sample = exp.column("id", found[0].name or None, quoted=True)
                chance.replace(filled(_HASHED, salt=salt, sample=sample))


def set_seed(connection: Any, seed: int) -> None:
    connection.execute("SELECT setseed(?)", [seed % _SEEDS / _SEEDS]).fetchall()
