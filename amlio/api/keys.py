"""Finds amlio's keys on an input."""

from typing import Any

from azure.ai.ml import Input as SdkInput

from amlio.spec.ports import AMLIO_INPUT_KEYS


def amlio_keys(value: object) -> dict[str, Any]:
    """Those of amlio's keys that are set. Anything but an `amlio.Input` has none."""
    if not isinstance(value, SdkInput):
        return {}
    fields = vars(value)
    return {key: fields[key] for key in AMLIO_INPUT_KEYS if fields.get(key) is not None}


def keys_to_compile(value: object) -> list[str]:
    """The keys that change the job. `expect` only feeds estimates, so the SDK may drop it."""
    return [key for key in amlio_keys(value) if key != "expect"]
