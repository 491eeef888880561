"""A loader's saved state: plain JSON values, the same on every rank after the same step."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from amlio.datasets.errors import DatasetError
from amlio.datasets.loading.options import checked_int, checked_seed
from amlio.datasets.reading.identity import Identity
from amlio.diagnostics.reporter import Reporter

Settings = dict[str, Any]
"""What gives a step its samples, so that a state must agree with it."""
_SINCE_VERSION_2 = {"elastic": False, "pack": None}
"""With the values that a state of version 1 stands for."""


class Saved(NamedTuple):
    epoch: int
    done: int
    seed: int


def dump_state(saved: Saved, identity: Identity, settings: Settings) -> dict[str, Any]:
    """Writes a state in version 1, which older releases resume, unless it needs version 2."""
    needs_version_2 = any(settings[key] != value for key, value in _SINCE_VERSION_2.items())
    if not needs_version_2:
        settings = {key: value for key, value in settings.items() if key not in _SINCE_VERSION_2}
    return {
        "format_version": 2 if needs_version_2 else 1,
        "epoch": saved.epoch,
        _counter(settings): saved.done,
        "samples": identity.digest,
        "seed": saved.seed,
        **settings,
    }


def read_state(state: Mapping[str, Any], identity: Identity, settings: Settings) -> Saved:
    """Raises unless the state is of a loader with these samples and settings."""
    needed = {"epoch", _counter(state), "samples", "seed"}
    if state.get("format_version") not in (1, 2) or needed - state.keys():
        raise _no_state()
    is_unproven = identity.is_named_by_lineage_alone(state["samples"])
    if state["samples"] != identity.digest and not is_unproven:
        hint = "open the commit that it was saved at, and make the same selection"
        raise DatasetError("the state was saved for other samples", hint)
    check_settings(state, settings)
    epoch, done = (checked_int(key, state[key], 0) for key in ("epoch", _counter(state)))
    if is_unproven and done:
        Reporter().note(
            "this older state has no record of its rows; if the query now gives others, or "
            "another order, the rest of this epoch repeats or misses some samples"
        )
    return Saved(epoch, done, checked_seed(state["seed"]))


def check_settings(state: Mapping[str, Any], settings: Settings) -> None:
    saved = _SINCE_VERSION_2 | dict(state)
    for key, value in settings.items():
        if key not in saved:
            raise _no_state()
        if saved[key] != value:
            message = f"the state was saved with {key}={saved[key]}, not {value}"
            raise DatasetError(message, "make the loader as it was, or use set_epoch alone")


def _counter(settings: Mapping[str, Any]) -> str:
    """The key under which a state counts its progress."""
    return "samples_done" if settings.get("elastic") else "step"


def _no_state() -> DatasetError:
    hint = "pass what state_dict() gave; a newer amlio's state needs an upgrade"
    return DatasetError("this is not a loader's state that this version of amlio can read", hint)
