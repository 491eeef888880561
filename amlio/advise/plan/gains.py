"""A piece of advice, whether its gain matters, and the words for that gain."""

from typing import NamedTuple

from amlio.advise.plan.pasting import Paste
from amlio.advise.plan.workloads import Workload

LEAST_SECONDS = 30
_LEAST_SHARE = 0.2


class Advice(NamedTuple):
    input: str
    message: str
    paste: Paste = Paste()
    seconds_before: float | None = None
    """Of one pass. None if it cannot be made, or is not known."""
    seconds_after: float | None = None
    downloads: bool | None = None
    """Whether it has the input downloaded, or else mounted. None if it goes with either."""
    reads_ahead: bool = False
    """Whether it is about `prefetch`, which lets the script work while the data comes."""


def matters(slower: float | None, faster: float | None) -> bool:
    """Whether the difference between two times is large enough to act on."""
    if slower is None or faster is None:
        return False
    return slower - faster >= max(LEAST_SECONDS, slower * _LEAST_SHARE)


def is_worth_it(name: str, now: Workload, then: Workload) -> bool:
    """Whether an input gains, and no other loses: settings hold for the whole job."""
    before, after = now.estimates, then.estimates
    if any(matters(after[each].seconds, before[each].seconds) for each in before):
        return False
    return matters(before[name].seconds, after[name].seconds)


def with_gain(name: str, what: str, now: Workload, then: Workload, paste: Paste) -> Advice:
    """Advice whose message ends with the time of one pass before and after the change."""
    before, after = now.estimates[name].seconds or 0, then.estimates[name].seconds or 0
    message = f"{what} One pass: {gain_text(before, after)}."
    changes_the_input = then.job is not now.job
    downloads = (name in then.downloads) if changes_the_input else None
    return Advice(name, message, paste, before, after, downloads)


def best_first(advice: list[Advice]) -> list[Advice]:
    """Sorts advice by its gain.

    Leaves out what would have to be undone to follow clearly better advice.
    """
    kept = [each for each in advice if not any(_rules_out(other, each) for other in advice)]
    return sorted(kept, key=_seconds_gained, reverse=True)


def _rules_out(better: Advice, worse: Advice) -> bool:
    """Whether one piece of advice makes the other pointless, as a download may a mount."""
    are_opposed = {better.downloads, worse.downloads} == {True, False}
    if better.input != worse.input or not are_opposed:
        return False
    # The script's own work is not known. It overlaps with reading ahead, but follows a download.
    if better.reads_ahead:
        return not matters(better.seconds_after, worse.seconds_after)
    return not worse.reads_ahead and matters(worse.seconds_after, better.seconds_after)


def _seconds_gained(advice: Advice) -> float:
    return (advice.seconds_before or 0) - (advice.seconds_after or 0)


def duration_text(seconds: float) -> str:
    if seconds < 600:
        return f"{seconds:.0f} s" if seconds >= 10 else f"{seconds:.1f} s"
    return f"{seconds / 60:.0f} min" if seconds < 7200 else f"{seconds / 3600:.1f} h"


def gain_text(before: float, after: float) -> str:
    """Such as `72 min, then 9`. The second has a unit only where it needs another."""
    first, second = duration_text(before), duration_text(after)
    unit = first.split()[-1]
    if unit == "min" and after >= 120:
        return f"{first}, then {after / 60:.0f}"
    return f"{first}, then {second.removesuffix(f' {unit}')}"
