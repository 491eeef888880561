"""Calls a user's transform on a sample, with random numbers that are that sample's own."""

import hashlib
import inspect
import random
import sys
from collections.abc import Callable, Mapping
from functools import partial
from inspect import Parameter
from typing import Any

import numpy as np

Transform = Callable[..., Mapping[str, Any] | tuple[Any, ...]]
Draw = tuple[int, int, int]
"""The loader's seed, the epoch, and the sample's position."""
_POSITIONAL = (Parameter.POSITIONAL_ONLY, Parameter.POSITIONAL_OR_KEYWORD)


class Augmenter:
    def __init__(self, transform: Transform) -> None:
        self._transform = transform
        self._rng_parameter = _rng_parameter(transform)

    def __call__(self, sample: dict[str, Any], draw: Draw) -> Any:
        if self._rng_parameter is None:
            return self._transform(sample)
        rng = np.random.default_rng(_seed("rng", draw))
        if self._rng_parameter.kind is Parameter.POSITIONAL_ONLY:
            return self._transform(sample, rng)
        return self._transform(sample, **{self._rng_parameter.name: rng})


def seed_global_generators(draw: Draw) -> None:
    """Only for a worker process, where nothing else draws from them."""
    random.seed(_seed("random", draw))
    np.random.seed(_seed("numpy", draw) % 2**32)
    if torch := sys.modules.get("torch"):
        # `torch.manual_seed` also visits every kind of device, which takes far longer.
        torch.default_generator.manual_seed(_seed("torch", draw) % 2**64)


def _seed(generator: str, draw: Draw) -> int:
    """Each generator has its own, since some share an algorithm and would draw alike."""
    seed, epoch, position = draw
    key = f"{generator} {seed} {epoch} {position}".encode()
    return int.from_bytes(hashlib.blake2b(key, digest_size=16).digest(), "little")


def _rng_parameter(transform: Transform) -> Parameter | None:
    """The parameter that asks for a generator, if any does."""
    torch = sys.modules.get("torch")
    function = transform.forward if torch and isinstance(transform, torch.nn.Module) else transform
    try:
        # A decorator may fill parameters itself, so only its own count.
        signature = inspect.signature(function, follow_wrapped=False)
    except (TypeError, ValueError):  # Many built-in functions have no signature.
        return None
    after_sample = list(signature.parameters.values())[1:]
    bound = transform.keywords if isinstance(transform, partial) else {}
    for each in after_sample:
        is_unset = each.default is Parameter.empty or each.default is None
        is_by_name = each.kind in (Parameter.POSITIONAL_OR_KEYWORD, Parameter.KEYWORD_ONLY)
        if each.name == "rng" and is_by_name and is_unset and "rng" not in bound:
            return each
    for second in after_sample[:1]:
        if second.kind in _POSITIONAL and second.default is Parameter.empty:
            return second
    return None
