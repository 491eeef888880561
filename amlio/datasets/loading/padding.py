"""Pads the tokens of a batch to one length, and adds masks that tell tokens from padding."""

import numbers
from collections.abc import Container, Iterable, Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import compress
from typing import Any

import numpy as np

from amlio.datasets.errors import DatasetError
from amlio.datasets.loading.collating import FromColumn, is_torch_tensor, like, part_keys
from amlio.datasets.loading.tokens import ATTENTION, POSITIONS, Ragged
from amlio.datasets.values.columns import Columns
from amlio.datasets.values.encoded import Array
from amlio.diagnostics import did_you_mean, shown
from amlio.diagnostics.reporter import Reporter

Pad = float | Mapping[str, float]
# As Hugging Face's models call them.
_INPUTS, _TYPES, _LABELS = "input_ids", "token_type_ids", "labels"
_IGNORED_LABEL = -100


@dataclass(frozen=True)
class Padder:
    """Pads a collated batch, as the last step before it is handed out."""

    pad: Pad | None
    columns: Columns
    least_width: int = 0
    is_packed: bool = False
    _noted: set[str] = field(default_factory=set)

    def __call__(self, batch: Any) -> Any:
        if self.pad is None:
            return batch
        seen: list[Any] = []
        padded = self._nested(batch, seen)
        self._check_names(seen)
        return padded

    def check(self, *, has_transform: bool) -> None:
        """Raises for the mistakes in `pad` that can be found before the first batch."""
        if self.pad is None:
            return
        given = self.pad.values() if isinstance(self.pad, Mapping) else [self.pad]
        for value in given:
            if not isinstance(value, numbers.Real) or isinstance(value, bool):
                hint = 'give a number, or one for each column, as in {"input_ids": 0}'
                raise DatasetError(f"pad cannot be {shown(value)}", hint)
        if has_transform:
            return
        self._check_names(list(self.columns))
        values = self.column_values()
        if not values:
            hint = 'name what to pad, as in pad={"features": 0}'
            raise DatasetError("pad finds no column of tokens", hint)
        for name in self._token_columns():
            if name in values:
                _dtype_for(name, np.dtype(self.columns[name].dtype), values[name])
            elif self.least_width:
                message = f"pad has no value for {shown(name)}, and the last block may be short"
                raise DatasetError(message, "add one, or leave the column out")

    def column_values(self) -> dict[str, float]:
        """What each column is padded with, if no transform changes them."""
        return self._values(self._token_columns(), self.columns)

    def padded(self, batch: Mapping[Any, Any], values: dict[Any, float]) -> dict[Any, Any]:
        """The batch with each key of `values` padded with its value, and with masks."""
        result = dict(batch)
        mask_names = _mask_names(tuple(values), self.is_packed and POSITIONS in batch)
        for key, value in values.items():
            rows = batch[key]
            tokens, lengths = rows if isinstance(rows, Ragged) else self._joined(key, rows)
            mask = _mask(lengths, max(int(lengths.max()), self.least_width))
            shape = mask.shape + tokens.shape[1:]  # Audio has channels too.
            result[key] = np.full(shape, value, _dtype_for(key, tokens.dtype, value))
            result[key][mask] = tokens
            if (name := mask_names.get(key)) and name not in batch:
                result[name] = mask.astype(np.int64) if name == ATTENTION else mask
        return result

    def _token_columns(self) -> list[str]:
        return [name for name, column in self.columns.items() if column.type == "tokens"]

    def _check_names(self, keys: list[Any]) -> None:
        if not isinstance(self.pad, Mapping):
            return
        for key in self.pad:
            if key not in keys:
                names = list(map(str, keys))
                hint = did_you_mean(key, names) or f"it has {', '.join(names)}"
                raise DatasetError(f"a batch has no {shown(key)} to pad", hint)

    def _nested(self, batch: Any, seen: list[Any]) -> Any:
        """Pads a dict or a tuple and all that it holds, and adds the keys it meets to `seen`."""
        if isinstance(batch, Mapping):
            seen += batch
            tokens = [key for key, rows in batch.items() if self._holds_tokens(key, rows)]
            return self.padded(batch, self._values(tokens, batch))
        keys = part_keys(batch)
        done, leaves = {}, {}
        for key, part in zip(keys, batch, strict=True):
            if isinstance(part, Mapping | tuple):
                done[key] = self._nested(part, seen)
            else:
                leaves[key] = part
        done |= self._nested(leaves, seen)
        return like(batch, (done[key] for key in keys))  # It has no place for masks.

    def _holds_tokens(self, key: Any, rows: Any) -> bool:
        """Whether the rows are tokens. Any rows of whole numbers that a transform adds are."""
        column = self.columns.get(rows.column if isinstance(rows, FromColumn) else key)
        if column and column.type != "text":  # A transform may well put tokens in a text's place.
            return column.type == "tokens"
        present = [row for row in rows if row is not None]
        filled = (row for row in present if not isinstance(row, list | tuple) or row)
        return bool(present) and _is_whole_numbers(next(filled, present[0]))

    def _values(self, tokens: list[Any], keys: Container[Any]) -> dict[Any, float]:
        """What to pad each key with. What only describes tokens gets 0, unless it is named."""
        if self.pad is None:
            return {}
        descriptions = _descriptions(tokens)
        zeros: dict[Any, float] = {key: 0 for key in tokens if key in descriptions}
        if isinstance(self.pad, Mapping):
            return zeros | {key: value for key, value in self.pad.items() if key in keys}
        if _LABELS in tokens and self.pad != _IGNORED_LABEL and _LABELS not in self._noted:
            self._noted.add(_LABELS)
            Reporter().note(
                f"pad={self.pad} pads {shown(_LABELS)} too, so a loss may count the padding; "
                f"give each column its value, as in {{..., {_LABELS!r}: {_IGNORED_LABEL}}}"
            )
        return dict.fromkeys(tokens, self.pad) | zeros

    def _joined(self, key: Any, rows: Any) -> Ragged:
        """Joins the rows end to end. None counts as an empty row."""
        declared = self.columns[key].dtype if key in self.columns else None
        try:
            lengths = [0 if row is None else len(row) for row in rows]
            filled = list(compress(rows, lengths))  # An empty list would make them all floats.
            tokens = np.concatenate(filled) if filled else np.empty(0, declared or np.int64)
        except (TypeError, ValueError):
            tokens = None
        if tokens is None or tokens.ndim > 2 or tokens.dtype.kind not in "iubf":
            hint = "pad only lists of numbers, or arrays of (length, channels) with equal channels"
            raise DatasetError(f"{shown(key)} cannot be padded", hint)
        return Ragged(tokens, np.array(lengths, np.int32))


def _mask(lengths: Array, width: int) -> Array:
    """True where the rows have tokens."""
    return np.arange(width, dtype=lengths.dtype) < lengths[:, None]


def _descriptions(keys: Iterable[Any]) -> set[str]:
    """The names of rows that say something about tokens, and are none themselves."""
    return {POSITIONS, ATTENTION, _TYPES, *(f"{key}_mask" for key in keys)}


@lru_cache
def _mask_names(padded: tuple[Any, ...], has_packed_positions: bool) -> dict[Any, str]:
    """The name of the mask to add for each padded key.

    A Hugging Face model takes the batch as its arguments, so `input_ids` gets `attention_mask` and
    no other key gets a mask. Packed blocks get none: their padding is at position 0, in no row.
    """
    if _INPUTS in padded:
        return {} if has_packed_positions else {_INPUTS: ATTENTION}
    names = [key for key in padded if isinstance(key, str)]
    return {name: f"{name}_mask" for name in names if name not in _descriptions(names)}


def _is_whole_numbers(row: Any) -> bool:
    if isinstance(row, list | tuple):
        return all(isinstance(each, numbers.Integral) for each in row)
    if len(getattr(row, "shape", ())) != 1:
        return False
    if is_torch_tensor(row):  # NumPy cannot hold every tensor of floats.
        return not (row.is_floating_point() or row.is_complex())
    return np.asarray(row).dtype.kind in "iub"


@lru_cache
def _dtype_for(key: Any, dtype: np.dtype[Any], value: float) -> np.dtype[Any]:
    """The narrowest dtype that holds the tokens and `value`, such as int32 for uint16 and -100."""
    if dtype.kind == "f":
        overflows = float(np.finfo(dtype).max) < abs(value) < float("inf")
        if not overflows:
            return dtype
    elif dtype.kind == "b" and value in (0, 1):
        return dtype
    elif value % 1 == 0:
        for name in (dtype.name, "int16", "int32", "int64"):
            wider = np.dtype(name)
            holds_tokens = wider.kind != "b" and np.can_cast(dtype, wider)
            if holds_tokens and np.iinfo(wider).min <= value <= np.iinfo(wider).max:
                return wider
    message = f"{shown(key)} holds {dtype.name}, and so cannot be padded with {value}"
    raise DatasetError(message, "pad with a number of that kind")
