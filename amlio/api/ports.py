"""The SDK's `Input` and `Output`, with amlio's keys."""

import os
from collections.abc import Mapping, Sequence
from typing import Any

from azure.ai.ml import Output

from amlio.api.findings import refuse_unknown_keywords
from amlio.api.handover import WatchedInput
from amlio.spec.ports import AMLIO_INPUT_KEYS

__all__ = ["Input", "Output"]

_Path = str | os.PathLike[str]
_SDK_KEYWORDS = (
    *("type", "path", "mode", "path_on_compute", "datastore", "description", "optional"),
    *("default", "min", "max", "enum", "intellectual_property"),
)


class Input(WatchedInput):
    """The SDK's `Input`. The further keywords mean what they do in a job file."""

    def __init__(
        self,
        *,
        profile: str | None = None,
        prefetch: str | None = None,
        replicas: Sequence[_Path] | None = None,
        shards: Sequence[_Path] | None = None,
        paths: Sequence[_Path | Mapping[str, str]] | None = None,
        expect: Mapping[str, int | str] | None = None,
        **kwargs: Any,
    ) -> None:
        refuse_unknown_keywords("Input", kwargs, (*_SDK_KEYWORDS, *AMLIO_INPUT_KEYS))
        if paths is not None:
            kwargs.setdefault("type", "mltable")
        super().__init__(**kwargs)
        self.profile = profile
        self.prefetch = prefetch
        self.replicas = replicas
        self.shards = shards
        self.paths = paths
        self.expect = expect
