"""One worker's share of a batch, which is mostly all of it. This runs on a thread or a process."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

from amlio.datasets.errors import BadValue, reason
from amlio.datasets.loading.augmenting import Augmenter, Draw
from amlio.datasets.loading.collating import Collator, Origins, layout
from amlio.datasets.loading.decoder import AtOneRate, Unstackable
from amlio.datasets.values.columns import Columns

Failures = dict[int, tuple[str, BadValue]]
"""By a sample's place: the column that could not be read, and why."""
_CORRECT_IT = "correct the transform or the sample"


class TransformFailed(Exception):
    """A transform's failure, before the sample is named. `place` is the sample's, if known."""

    def __init__(self, message: str, hint: str, place: int | None = None) -> None:
        super().__init__(message, hint, place)
        self.message, self.hint, self.place = message, hint, place


class Request(NamedTuple):
    draws: list[Draw]
    """One for each sample, if there is a transform."""
    is_whole_batch: bool


class Share(NamedTuple):
    content: Any
    """A whole batch, collated. For less, a list with the result of each readable sample."""
    failures: Failures
    unstackable: set[str]
    rates: dict[str, int]
    """For each column whose audio has one sample rate in this share."""


@dataclass(frozen=True)
class Preparer:
    columns: Columns
    augmenter: Augmenter | None
    skip_corrupt: bool

    def share(
        self,
        values: dict[str, Any],
        request: Request,
        before_sample: Callable[[int, Draw], None] | None = None,
    ) -> Share:
        """Transforms the decoded columns in `values`, and collates them if they are a batch."""
        failures = _failures(values)
        unstackable = {name for name, column in values.items() if isinstance(column, Unstackable)}
        rates = {name: each.rate for name, each in values.items() if isinstance(each, AtOneRate)}
        collator = Collator(self.columns, unstackable)
        if request.is_whole_batch and not failures and self.augmenter is None:
            return Share(collator.of_columns(values), failures, unstackable, rates)
        if failures and not self.skip_corrupt:
            return Share([], failures, unstackable, rates)
        samples = {
            place: dict(zip(values, row, strict=True))
            for place, row in enumerate(zip(*values.values(), strict=True))
            if place not in failures
        }
        results = self._results(samples, request, before_sample)
        if request.is_whole_batch and results:
            check_layouts(list(samples), results)
            return Share(collator.of_results(results), failures, unstackable, rates)
        return Share(results, failures, unstackable, rates)

    def _results(
        self,
        samples: dict[int, dict[str, Any]],
        request: Request,
        before_sample: Callable[[int, Draw], None] | None,
    ) -> list[Any]:
        if self.augmenter is None:
            return list(samples.values())
        results = []
        for place, sample in samples.items():
            draw = request.draws[place]
            if before_sample:
                before_sample(place, draw)
            origins = Origins(sample, self.columns)
            try:
                result = self.augmenter(sample, draw)
                if layout(result) is None:
                    raise TypeError(f"it returned a {type(result).__name__}, not a dict or a tuple")
            except Exception as error:
                message = f"{type(error).__name__}: {reason(error)}"
                raise TransformFailed(message, _CORRECT_IT, place) from error
            results.append(origins.traced(result))
        return results


def unstackable_in(shares: list[Share]) -> set[str]:
    """The columns that the decoder would have marked if it had seen the shares together."""
    names = {name for share in shares for name in share.unstackable}
    first_rates: dict[str, int] = {}
    for share in shares:
        for name, rate in share.rates.items():
            if first_rates.setdefault(name, rate) != rate:
                names.add(name)
    return names


def check_layouts(places: list[int], results: list[Any]) -> None:
    first = layout(results[0])
    for place, result in zip(places, results, strict=True):
        if layout(result) != first:
            what = "parts" if isinstance(result, tuple) else "keys"
            message = f"TypeError: it returned other {what} than for the sample before"
            raise TransformFailed(message, _CORRECT_IT, place)


def _failures(values: dict[str, Any]) -> Failures:
    failures: Failures = {}
    for name, column in values.items():
        # The set is a quick way past a column in which all is well.
        if isinstance(column, list) and BadValue in set(map(type, column)):
            for place, value in enumerate(column):
                if type(value) is BadValue:
                    failures[place] = (name, value)
    return failures
