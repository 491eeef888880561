"""What a search came to, in sentences."""

from amlio.advise.tune.readings import sentence
from amlio.advise.tune.search import Tuned
from amlio.diagnostics import count, one_of


def about_the_inputs(tuned: Tuned) -> list[str]:
    if tuned.best is None and not tuned.readings:
        return ["The job failed, so nothing is known of how it reads."]
    untraced = "Input {} could not be traced, so no way of reading was ruled out for it."
    return [
        sentence(name, tuned.readings[name]) if name in tuned.readings else untraced.format(name)
        for name in tuned.trials[0].candidate.access
    ]


def about_the_skipped(tuned: Tuned) -> list[str]:
    """One line for each reason, naming the trials that were skipped for it."""
    names: dict[str, list[str]] = {}
    for name, why in tuned.skipped.items():
        names.setdefault(why, []).append(name)
    return [f"skipped {', '.join(each)}: {why}" for why, each in names.items()]


def about_the_best(tuned: Tuned) -> list[str]:
    best, default = tuned.best, tuned.trials[0]
    if best is None:
        return ["Every trial failed. `amlio submit --local` shows the job's whole output."]
    gain = ""
    is_its_equal = default.runs is best.runs or any(each is default for each in tuned.ties)
    if default.runs.are_measured and not is_its_equal:
        gain = f", {default.seconds / best.seconds:.1f}x as fast as default"
    lines = [f"Best: {best.name}{gain}."]
    if tuned.hardly_waits:
        lines.append("The script hardly waits for data, so no setting can gain much.")
    if tuned.ties:
        names = [trial.name for trial in tuned.ties]
        others = one_of(names) if len(names) < 3 else count(len(names), "other")
        lines.append(f"There is no clear winner: it is within noise of {others}.")
    if not tuned.searched_all:
        lines.append("The search ran out of time; a larger --budget tries more.")
    return [*lines, *tuned.cautions]
