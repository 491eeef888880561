"""Restores the local files of a component that `MLClient` has sent.

`MLClient` rewrites the objects that it sends, and puts uploads in the place of local files. A
component that was loaded from a file gets them back from there. `omissions.py` names the rest.
"""

import re
from typing import Any

from azure.ai.ml.entities import CommandComponent, Component, Environment, PipelineComponent

from amlio.api.components import loaded_again, steps_with_components
from amlio.api.internals import changed_copy, component_of

_UPLOAD = re.compile(
    r"\bazureml_anonymous[/:]|/codes/[^/]+/versions/|/CliV2AnonymousEnvironment/|/LocalUpload/"
)
_ENVIRONMENT_ID = re.compile(r"/subscriptions/.+/environments/([^/]+)/versions/([^/]+)")


def is_an_upload(value: object) -> bool:
    """Whether a component's id, code, environment or an input's path refers to an upload."""
    return isinstance(value, str) and bool(_UPLOAD.search(value))


def restored(component: Any) -> Any:
    """A copy of a loaded component with its files in place of uploads, or else the same object."""
    if isinstance(component, CommandComponent):
        parts = [component.id, component.code, component.environment]
    elif isinstance(component, PipelineComponent):
        parts = [component.id, *map(component_of, steps_with_components(component))]
    else:
        return component
    loaded = loaded_again(component) if any(map(is_an_upload, parts)) else None
    if loaded is None or type(loaded) is not type(component):
        return component
    fields = _replaced_fields(component, loaded)
    if is_an_upload(component.id):
        fields["id"] = None
    return changed_copy(component, **fields) if fields else component


def _replaced_fields(component: Component, loaded: Any) -> dict[str, Any]:
    """The file's values for the fields that `MLClient` has written over."""
    if not isinstance(component, CommandComponent):
        return {"jobs": loaded.jobs}
    fields = {}
    if is_an_upload(component.code) and not is_an_upload(loaded.code):
        fields["code"] = loaded.code
    if _is_the_id_of(loaded.environment, component.environment):
        fields["environment"] = loaded.environment
    return fields


def _is_the_id_of(environment: Environment | str | None, value: object) -> bool:
    """Whether the value is this environment's id. Another id is the user's choice, and stays."""
    found = _ENVIRONMENT_ID.fullmatch(value) if isinstance(value, str) else None
    if found is None:
        return False
    if isinstance(environment, Environment):
        return found[1] == environment.name
    return f"{found[1]}:{found[2]}" == environment
