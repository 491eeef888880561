"""One finding for the steps or trials that failed alike."""

from amlio.advise.diagnose.findings import Diagnosed
from amlio.diagnostics import count, shown

_MOST_NAMED = 3


def of_steps(same: list[tuple[str, Diagnosed]]) -> Diagnosed:
    step, found = same[0]
    if not step:
        return found
    others = f" and {count(len(same) - 1, 'other')}" if len(same) > 1 else ""
    return found._replace(
        message=f"in {shown(step)}{others}, {found.message}",
        fix=_fix_for_steps(same),
        times=sum(each.times for _, each in same),
    )


def _fix_for_steps(same: list[tuple[str, Diagnosed]]) -> str:
    """The steps' common fix, or up to three different ones, each with its step."""
    first_with: dict[str, str] = {}
    for step, found in same:
        first_with.setdefault(found.fix, step)
    if len(first_with) == 1:
        return same[0][1].fix
    fixes = [f"for {shown(step)}, {fix}" for fix, step in first_with.items()]
    rest = ["and likewise for the others"] if len(fixes) > _MOST_NAMED else []
    return "; ".join((*fixes[:_MOST_NAMED], *rest))
