"""Finds the keys of a values file whose merge would not do what their author meant."""

import os
from collections.abc import Iterator
from typing import Any, NamedTuple

from amlio.diagnostics import Finding, InvalidJob, Route, Severity, dotted, shown
from amlio.spec.compute import Distribution, Identity, Service
from amlio.spec.local_paths import definition_path
from amlio.spec.override_values import shape_at, similar_key
from amlio.spec.ports import PATH_KEYS, is_input, is_output
from amlio.spec.records import Record
from amlio.spec.search import EarlyTermination, Parameter, Sampling
from amlio.spec.shapes import PRIVATE_KEY_PREFIXES, conform, is_bound
from amlio.spec.values_anchors import only_holds_anchors
from amlio.syntax.anchors import has_aliases
from amlio.syntax.document import Document, load_document
from amlio.syntax.trees import mapping_at, value_at

# The mappings whose other keys depend on their `type`, by their own key or by the key above.
_TYPED_UNDER_KEY: dict[Any, type[Record]] = {
    "distribution": Distribution,
    "identity": Identity,
    "early_termination": EarlyTermination,
    "sampling_algorithm": Sampling,
}
_TYPED_WITHIN_KEY: dict[Any, type[Record]] = {"search_space": Parameter, "services": Service}
# For each key, those that cannot stand beside it.
_CONFLICTS_IN_AN_INPUT = {key: {*PATH_KEYS, "value"} - {key} for key in PATH_KEYS}
_CONFLICTS_IN_AN_ENVIRONMENT = {
    "image": {"build"},
    "conda_file": {"build"},
    "build": {"image", "conda_file"},
}
# Keys that a mapping may leave out when it replaces a file.
_LABELS = ("$schema", "type", "name", "version", "display_name", "description", "tags")
_MOST_KEYS_NAMED = 4


class Change(NamedTuple):
    """One key of a values file, and the job that it is about to change."""

    job: Document
    values: Document
    route: Route

    @property
    def old(self) -> Any:
        return value_at(self.job.data, self.route)

    @property
    def new(self) -> Any:
        return value_at(self.values.data, self.route)

    @property
    def name(self) -> str:
        return shown(dotted(self.route))

    @property
    def is_left_empty(self) -> bool:
        """Whether nothing follows the key's colon, which YAML reads as `null`."""
        return self.values.written(self.route) == ""

    def at(self, key: Any) -> "Change":
        return self._replace(route=(*self.route, key))

    def error(self, message: str, fix: str, rule: str = "invalid-override") -> Finding:
        position = self.values.position(self.route, key=True)
        return Finding(position, Severity.ERROR, rule, message, fix)

    def warning(self, message: str, fix: str) -> Finding:
        position = self.values.position(self.route, key=True)
        return Finding(position, Severity.WARNING, "unclear-override", message, fix)


def keys_of_the_old_type(route: Route, old: dict[Any, Any], new: dict[Any, Any]) -> list[str]:
    """The keys that a new `type` makes invalid, such as `min_value` when it becomes `choice`."""
    kind = _typed_record_at(route)
    if kind is None or "type" not in new:
        return []
    old_keys, new_keys = _keys_of_its_type(kind, old), _keys_of_its_type(kind, new)
    if old_keys is None or new_keys is None:
        return []
    return [key for key in old_keys if key in old and key not in new_keys and key not in new]


def _typed_record_at(route: Route) -> type[Record] | None:
    if len(route) > 1 and route[-2] in _TYPED_WITHIN_KEY:
        return _TYPED_WITHIN_KEY[route[-2]]
    return _TYPED_UNDER_KEY.get(route[-1]) if route else None


def _keys_of_its_type(kind: type[Record], fields: dict[Any, Any]) -> tuple[str, ...] | None:
    """The keys that go with the mapping's `type`. None if that is absent or invalid."""
    # `conform` reads `PyTorch` as `pytorch`.
    name = conform(fields.get("type"), kind.FIELDS["type"].shape, (), [])
    return kind.KEYS_BY_TYPE.get(name)


def mistakes_in(change: Change) -> Iterator[Finding]:
    """The findings about one key of a values file."""
    if len(change.route) == 1:
        yield from _check_top_level_key(change)
    if change.new is None:
        yield from _check_removal(change)
    elif not isinstance(change.new, dict):
        yield from _check_single_value(change)
    elif isinstance(change.old, dict):
        yield from _check_merged_mapping(change)
    else:
        yield from _check_new_mapping(change)


def mistakes_in_an_anchor_key(change: Change) -> Iterator[Finding]:
    """The findings about a key that stays out of the job because it has an anchor."""
    is_private = str(change.route[0]).startswith(PRIVATE_KEY_PREFIXES)
    if not is_private and not has_aliases(change.values, change.route):
        message = f"{change.name} only holds an anchor that nothing uses, so it changes nothing"
        yield change.warning(message, "move it to where the job has this key, or delete it")


def _check_top_level_key(change: Change) -> Iterator[Finding]:
    first, dot, rest = str(change.route[0]).partition(".")
    if dot and shape_at((first,)):
        fix = f"write `{first}:`, and indent `{rest.partition('.')[0]}:` under it"
        yield change.error("a values file nests its keys, and does not join them with dots", fix)
    elif only_holds_anchors(change.job, change.route[0], change.job):
        message = f"{change.name} only holds YAML anchors, and their aliases keep the old values"
        yield change.warning(message, "change each key that has the alias")


def _check_removal(change: Change) -> Iterator[Finding]:
    parent, key = change.route[:-1], change.route[-1]
    present = mapping_at(change.job.data, *parent)
    if key in present:
        # As when all the lines under `environment_variables:` are commented out.
        if change.is_left_empty:
            fix = "write `null` if that is meant, or else delete this line"
            yield change.warning(f"a key without a value removes {change.name}", fix)
        return
    if change.job.is_removed(change.route):
        return  # An earlier file removed it, and each file must also work alone.

    message = f"the job has no {change.name} to remove"
    also_given = mapping_at(change.values.data, *parent)
    others = [str(other) for other in present if other not in also_given]
    if is_output(change.route) and change.is_left_empty:
        yield change.warning(message, f"to add an output, write `{key}: {{}}`")
    elif near := similar_key(str(key), others):
        fix = f"did you mean {shown(dotted((*parent, near)))}?"
        yield change.error(message, fix, rule="misspelt-override")
    else:
        yield change.warning(message, "delete this line, or give the key a value")


def _check_single_value(change: Change) -> Iterator[Finding]:
    if not is_input(change.route) or not isinstance(change.old, dict) or is_bound(change.new):
        return
    name = change.route[-1]
    if key := next((key for key in PATH_KEYS if key in change.old), None):
        example = "PATH" if key == "path" else "[PATH, PATH]"
        message = f"input {shown(name)} would lose its data and become a plain value"
        yield change.error(message, f"write `{name}: {{{key}: {example}}}`")


def _check_merged_mapping(change: Change) -> Iterator[Finding]:
    old, new = change.old, change.new
    if old and not new:
        message = f"`{{}}` is merged into {change.name}, so it changes nothing"
        yield change.warning(message, "write `null` to remove the key, or else delete this line")

    for key, conflicts in _conflicts_at(change.route).items():
        kept = [other for other in old if other in conflicts and other not in new]
        if kept and new.get(key) is not None and key not in old:
            message = f"{change.name} already has `{kept[0]}`, which cannot go with `{key}`"
            removals = " and ".join(f"`{other}: null`" for other in kept)
            yield change.at(key).error(message, f"add {removals} beside it")
            return


def _conflicts_at(route: Route) -> dict[str, set[str]]:
    if is_input(route):
        return _CONFLICTS_IN_AN_INPUT
    return _CONFLICTS_IN_AN_ENVIRONMENT if route[-1] == "environment" else {}


def _check_new_mapping(change: Change) -> Iterator[Finding]:
    """Checks a mapping that replaces the old value, since that is no mapping."""
    old, new = change.old, change.new
    is_port = is_input(change.route) or is_output(change.route)
    if is_port and is_bound(old) and new.keys().isdisjoint({*PATH_KEYS, "value"}):
        message = f"this replaces the binding of {change.name}, which would be lost"
        yield change.error(message, f"add `path: {old}` under it")
    elif (replaced := _file_named(change)) is not None:
        if lost := list(_lost_keys(change.route, replaced, new)):
            names = ", ".join(f"`{dotted(route)}`" for route in lost[:_MOST_KEYS_NAMED])
            message = f"this replaces all of {shown(old)}, and would lose its {names}"
            fix = "repeat that file's keys here, with `null` for any to drop, or name another file"
            yield change.error(message, fix)
    else:
        yield from _check_nulls_within(change)


def _check_nulls_within(change: Change) -> Iterator[Finding]:
    for key, value in change.new.items():
        if value is None:
            yield from _check_removal(change.at(key))
        elif isinstance(value, dict):
            yield from _check_nulls_within(change.at(key))


def _file_named(change: Change) -> dict[Any, Any] | None:
    """What is in the step, component or environment file that the old value names, if any."""
    route, old = change.route, change.old
    if not isinstance(old, str) or is_input(route):
        return None
    may_name_a_file = old.startswith("file:") or route[-1] in ("component", "trial", "conda_file")
    local = definition_path(route, old)
    if not may_name_a_file or local is None:
        return None
    path = local.resolve(change.job.base)
    try:
        return load_document(path).data if os.path.isfile(path) else None
    except InvalidJob:
        return None  # It is being replaced, so its mistakes no longer matter.


def _lost_keys(route: Route, old: dict[Any, Any], new: dict[Any, Any]) -> Iterator[Route]:
    """The keys of `old` that decide what runs, and of which `new` says nothing."""
    conflicts = _conflicts_at(route)
    superseded = {other for key in new for other in conflicts.get(key, ())}
    for key, value in old.items():
        if key in _LABELS or key in superseded:
            continue
        if key not in new:
            yield (key,)
        elif isinstance(value, dict) and isinstance(new[key], dict):
            for lost in _lost_keys((*route, key), value, new[key]):
                yield (key, *lost)
