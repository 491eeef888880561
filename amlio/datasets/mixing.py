"""A view over several datasets."""

from collections.abc import Sequence

from amlio.datasets.dataset import View


def mix(
    sources: Sequence[View],
    weights: Sequence[float] | None = None,
    samples: int | None = None,
    *,
    seed: int = 0,
) -> View:
    raise NotImplementedError
