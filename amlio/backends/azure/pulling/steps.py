"""Translates the steps of a pipeline, which Azure keeps nearly as a job file has them."""

import json
from contextlib import suppress

from amlio.backends.azure.pulling.search_spaces import as_automl_parameter
from amlio.backends.azure.pulling.sections import SHARED_KEYS, Section, shared_sections
from amlio.backends.azure.pulling.values import reference, without_empty
from amlio.syntax.trees import mapping_at
from amlio.vocabulary.references import COMPONENTS, COMPUTES
from amlio.workspace.locating import Workspace
from amlio.workspace.replies import Reply

_TRANSLATED_KEYS = ("name", "_source", "type", "componentId", "computeId", "trial")


def as_step(step: Reply, workspace: Workspace) -> Section:
    """A step of a job file. It names the very component that ran, with its code and environment."""
    fields: Section = {"type": step.get("type")}
    if "componentId" in step:
        fields["component"] = reference(step["componentId"], COMPONENTS, workspace)
    if trial := mapping_at(step, "trial").get("componentId"):
        fields["trial"] = reference(trial, COMPONENTS, workspace)
    if "computeId" in step:
        fields["compute"] = reference(step["computeId"], COMPUTES, workspace)

    shared = shared_sections(step, workspace)
    if step.get("type") == "automl":
        # The SDK sends such a step as it was written, but for its outputs and its search space.
        translated_keys = {*_TRANSLATED_KEYS, "outputs"}
        fields["outputs"] = shared.get("outputs")
    else:
        translated_keys = {*_TRANSLATED_KEYS, *SHARED_KEYS}
        fields |= shared
    fields |= {key: value for key, value in step.items() if key not in translated_keys}

    if step.get("type") == "parallel":
        _restore_batching(fields)
    if step.get("type") == "automl" and "search_space" in step:
        fields["search_space"] = [
            {name: as_automl_parameter(value) for name, value in space.items()}
            for space in step["search_space"]
        ]
    return without_empty(fields)


def _restore_batching(step: Section) -> None:
    """Undoes the SDK's sending of the batch size as a number, and of partition keys as JSON."""
    if "mini_batch_size" in step:
        step["mini_batch_size"] = str(step["mini_batch_size"])
    if isinstance(step.get("partition_keys"), str):
        with suppress(ValueError):  # It may be a binding.
            step["partition_keys"] = json.loads(step["partition_keys"])
