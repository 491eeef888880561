"""What Hugging Face `datasets` says about columns, in a Parquet file's metadata."""

from collections.abc import Sequence
from typing import Any

from amlio.datasets.errors import BadValue

UNLABELLED = -1
_LISTS = ("Sequence", "List", "LargeList")
_MEDIA = {"Image": "image", "Audio": "audio", "Video": "video"}


def feature_of(metadata: Any, column: str) -> Any:
    try:
        return metadata["info"]["features"][column]
    except (KeyError, TypeError):
        return None


def media_kind(feature: Any) -> str | None:
    return _MEDIA.get(_type_of(feature))


def class_names(feature: Any) -> tuple[str, ...]:
    """The names by number, if the feature is a ClassLabel or a list of them."""
    if isinstance(feature, list) and feature:
        feature = feature[0]
    elif _type_of(feature) in _LISTS:
        feature = feature.get("feature")
    if _type_of(feature) != "ClassLabel":
        return ()
    return tuple(map(str, feature.get("names") or ()))


def has_class_labels(feature: Any) -> bool:
    """Whether there is a ClassLabel at any depth."""
    if isinstance(feature, dict):
        return _type_of(feature) == "ClassLabel" or any(map(has_class_labels, feature.values()))
    return isinstance(feature, list) and any(map(has_class_labels, feature))


def told_apart(names: Sequence[str]) -> tuple[str, ...]:
    """The names, with a class's number added where its name is a repeat.

    ImageNet has two classes called "crane". As one, they would renumber all that follow.
    """
    distinct: dict[str, None] = {}
    for number, name in enumerate(names):
        while name in distinct:
            name = f"{name} ({number})"
        distinct[name] = None
    return tuple(distinct)


def named(value: Any, names: Sequence[str]) -> Any:
    """The value with each class's name in place of its number."""
    if isinstance(value, list):
        return [named(each, names) for each in value]
    if not isinstance(value, int):
        return value
    if value == UNLABELLED:
        return None
    if not 0 <= value < len(names):
        hint = "keep the numbers with --column NAME=int"
        raise BadValue(f"the file names {len(names)} classes, but has the number {value}", hint)
    return names[value]


def _type_of(feature: Any) -> str:
    kind = feature.get("_type") if isinstance(feature, dict) else None
    return kind if isinstance(kind, str) else ""
