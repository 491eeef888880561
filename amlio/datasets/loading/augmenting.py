"""Calls a user's transform on a sample, with random numbers that are that sample's own."""

import hashlib
import inspect
import random
import sys
from collections.abc import Callable, Mapping
from inspect import Parameter
from typing import Any

import numpy as np

Transform = Callable[..., Mapping[str, Any] | tuple[Any, ...]]
Draw = tuple[int, ...]
"""The loader's seed, the epoch, and the sample's position."""


class Augmenter:
    """Calls a transform, and passes it a seeded generator if it asks for one."""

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
    """Seeds `random`, NumPy and PyTorch for one sample.

    Call it only in a worker process, where nothing else draws from them.
    """
    random.seed(_seed("random", draw))
    np.random.seed(_seed("numpy", draw) % 2**32)
    if torch := sys.modules.get("torch"):
        # `torch.manual_seed` also visits every kind of device, which takes far longer.
        torch.default_generator.manual_seed(_seed("torch", draw) % 2**64)


def _seed(generator: str, draw: Draw) -> int:
    """A seed for the named generator. Some share an algorithm, so one seed would not do."""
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
    required = [each for each in after_sample if _is_required(each)]
    for each in required:
        if each.name == "rng":
            return each
    if required and required[0].kind is not Parameter.KEYWORD_ONLY:
        return required[0]
    return None


def _is_required(parameter: Parameter) -> bool:
    """Whether a call must fill this parameter."""
    takes_any_number = parameter.kind in (Parameter.VAR_POSITIONAL, Parameter.VAR_KEYWORD)
    return parameter.default is Parameter.empty and not takes_any_number
