"""Finds the requirements that are to blame for a refusal, and versions that would do.

A solver stops at the first thing that it cannot meet. So the culprit is loosened, step by step,
and the solver is asked again.
"""

from collections.abc import Callable, Collection, Sequence
from typing import NamedTuple

from amlio.environments.solving.answers import Answer, NoAnswer, Refusal

_MOST_REFUSALS = 5


class Wanted(NamedTuple):
    name: str
    forms: Sequence[str]
    """As it is written, and then ever looser. Empty if the solver is not to see it."""


class Refused(NamedTuple):
    reason: str
    names: Collection[str]
    """Of the requirements that take part."""
    is_missing: bool = False
    doubt: str = ""


def solve_or_blame(
    wanted: Sequence[Wanted], attempt: Callable[[list[str]], Answer | Refused]
) -> Answer:
    forms = [list(each.forms) for each in wanted]
    refusals: dict[int, Refusal] = {}

    def blame_rank(index: int) -> tuple[bool, bool, bool, int]:
        """The highest is blamed: one that was blamed before, then not Python, then a pin."""
        is_pinned = len(forms[index]) > 1
        return index in refusals, wanted[index].name != "python", is_pinned, index

    while len(refusals) <= _MOST_REFUSALS:
        try:
            result = attempt([left[0] for left in forms if left])
        except NoAnswer:
            if not refusals:
                raise
            return Answer({}, list(refusals.values()), {}, [], is_lasting=False)
        if isinstance(result, Answer):
            fitted = [_with_fit(each, wanted, forms, result) for each in refusals.values()]
            return result._replace(refusals=fitted)
        involved = [i for i, each in enumerate(wanted) if forms[i] and each.name in result.names]
        if not involved:
            if not refusals:
                raise NoAnswer(result.reason)
            break
        culprit = max(involved, key=blame_rank)
        others = [index for index in involved if index != culprit]
        refusal = Refusal(culprit, others, result.reason, result.is_missing, result.doubt)
        refusals.setdefault(culprit, refusal)
        del forms[culprit][0]
    return Answer({}, list(refusals.values())[:_MOST_REFUSALS], {}, [])


def _with_fit(
    refusal: Refusal, wanted: Sequence[Wanted], forms: list[list[str]], answer: Answer
) -> Refusal:
    name = wanted[refusal.culprit].name
    if not forms[refusal.culprit] or name in answer.unknown:
        return refusal
    return refusal._replace(fitting_version=answer.packages.get(name, ""))
