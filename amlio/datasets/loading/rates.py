"""The loader's `sample_rate`, and its watch for audio of differing rates."""

import numbers
import threading
from collections.abc import Mapping
from typing import Any, Literal

from amlio.datasets.errors import DatasetError, sample_name
from amlio.datasets.values.columns import Column, Columns
from amlio.diagnostics import shown
from amlio.diagnostics.reporter import Reporter

SampleRate = int | Literal["keep"]
KEEP = "keep"
"""Nothing is resampled, and each sample's rate comes with it."""
_LOWEST, _HIGHEST = 100, 768_000
_LOCK = threading.Lock()  # A watch with a lock of its own could not be pickled.


def checked_rate(rate: Any) -> SampleRate:
    if isinstance(rate, str) and rate == KEEP:
        return "keep"
    if isinstance(rate, numbers.Real) and _LOWEST <= float(rate) <= _HIGHEST and rate % 1 == 0:
        return int(float(rate))
    hint = f'give a whole number of hertz from {_LOWEST} to {_HIGHEST:,}, such as 16000, or "keep"'
    raise DatasetError(f"sample_rate cannot be {shown(rate)}", hint)


def rate_key(column: str) -> str:
    """The key under which a batch has the rates of that column."""
    return f"{column}_sample_rate"


def check_rate_keys(columns: Columns) -> None:
    for name, column in columns.items():
        if column.type == "audio" and rate_key(name) in columns:
            message = f"the rates of {shown(name)} would replace the column {shown(rate_key(name))}"
            raise DatasetError(message, "leave that column out with columns=[...]")


class RateWatch:
    """Says once for a column that its rates differ, whether within a batch or between batches."""

    def __init__(self) -> None:
        self._examples: dict[str, dict[int, str]] = {}
        """For each column and each of its rates, the name of a sample."""

    def see(self, name: str, column: Column, samples: Mapping[int, Mapping[str, Any]]) -> None:
        """Records a batch's rates. `samples` names one sample for each rate."""
        with _LOCK:
            examples = self._examples.setdefault(name, {})
            if len(examples) > 1:
                return
            for rate, sample in samples.items():
                examples.setdefault(rate, sample_name(sample))
            if len(examples) > 1:
                Reporter().note(_note(name, column, examples))


def _note(name: str, column: Column, examples: Mapping[int, str]) -> str:
    found = ", ".join(f"{rate} Hz in {sample}" for rate, sample in sorted(examples.items()))
    resample = f"loader(sample_rate={min(examples)})"
    if column.type == "audio":
        fix = f'resample with {resample}, or get each rate with sample_rate="keep"'
    else:
        fix = f"select the whole audio, resample with {resample}, and cut it in a transform"
    return f"the column {shown(name)} mixes sample rates: {found}; {fix}"
