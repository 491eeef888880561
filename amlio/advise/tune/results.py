"""What a search came to, as JSON."""

from collections.abc import Iterable

from amlio.advise.tune.candidates import Access, Candidate
from amlio.advise.tune.ranking import Trial
from amlio.advise.tune.search import Tuned
from amlio.backends.local.run import Cost

_Json = dict[str, object]


def results_json(tuned: Tuned, present: Candidate) -> _Json:
    """The JSON of `tune`.

    Trials that were cut short stand apart, so that no reader takes them for measured.
    """
    return {
        "inputs": {
            name: reading._asdict() | {"pattern": reading.pattern.value}
            for name, reading in tuned.readings.items()
        },
        "trials": [
            _identity(trial, present) | _figures(trial)
            for trial in tuned.trials
            if trial.runs.cut_after is None
        ],
        "cut": [
            _identity(trial, present) | {"after_seconds": trial.runs.cut_after}
            for trial in tuned.trials
            if trial.runs.cut_after is not None
        ],
        "skipped": [{"name": name, "why": why} for name, why in tuned.skipped.items()],
        "best": tuned.best and tuned.best.name,
        "ties": [trial.name for trial in tuned.ties],
        "cautions": tuned.cautions,
    }


def _identity(trial: Trial, present: Candidate) -> _Json:
    inputs = {
        name: _difference(access, present.access[name])
        for name, access in trial.candidate.access.items()
        if access != present.access[name]
    }
    return {
        "name": trial.name,
        "settings": trial.candidate.settings,
        "mode": _in_one_word(each["mode"] for each in inputs.values()),
        "prefetch": _in_one_word(each["prefetch"] for each in inputs.values()),
        "inputs": inputs,
    }


def _difference(new: Access, old: Access) -> dict[str, str | None]:
    """The new mode and `prefetch`, each None where it is unchanged."""
    difference: dict[str, str | None] = {"mode": None, "prefetch": None}
    if new.mode != old.mode:
        difference["mode"] = new.mode
    if new.prefetch != old.prefetch:
        difference["prefetch"] = new.prefetch or "none"
    return difference


def _in_one_word(changes: Iterable[str | None]) -> str | None:
    words = set(filter(None, changes))
    return "mixed" if len(words) > 1 else next(iter(words), None)


def _figures(trial: Trial) -> _Json:
    runs = trial.runs
    cost = dict.fromkeys(Cost._fields) if runs.error else runs.median._asdict()
    return {**cost, "runs": len(runs.costs), "same_as": trial.same_as, "error": runs.error}
