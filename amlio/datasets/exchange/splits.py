"""Tells a file's split and config from its path, as the Hugging Face Hub lays them out."""

import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import PurePath

from amlio.datasets.exchange.notes import Notes

_KEYWORD = re.compile(
    r"(?<![a-z])(train(ing)?|test(ing)?|val(id(ation)?)?|dev|eval(uation)?)(?![a-z])", re.IGNORECASE
)
_NUMBERED = re.compile(r"(.+?)-\d+-of-\d+")  # As in train-00000-of-00002.parquet.
_NO_SPLITS = ("data", "part", "shard", "chunk")


def splits_and_configs(paths: Sequence[PurePath], notes: Notes) -> dict[str, list[str | None]]:
    """`split` and `config`, with a value for each path. One that tells none apart is left out."""
    names = {_split_in_name(path) for path in paths}
    if len(names) == 1 and any(_KEYWORD.search(str(path.parent)) for path in paths):
        found = [_by_folder(path) for path in paths]
    elif any(names):
        ambiguous = _ambiguous_keywords(paths)
        found = [_by_name(path, ambiguous) for path in paths]
    else:
        if len(parents := dict.fromkeys(path.parent for path in paths)) > 1:
            notes.add("no column tells apart the samples of the folders", *parents)
        return {}
    splits, folders = zip(*found, strict=True)
    common = set(folders[0]).intersection(*folders)
    configs = ["/".join(part for part in parts if part not in common) or None for parts in folders]
    columns = {"split": list(splits), "config": configs}
    return {name: values for name, values in columns.items() if len(set(values)) > 1}


def _by_folder(path: PurePath) -> tuple[str | None, list[str]]:
    """The split of a path such as en/train/0000.parquet, and its other folders."""
    folders = list(path.parent.parts)
    if not folders:
        return None, []
    split = next((name for name in reversed(folders) if _KEYWORD.search(name)), folders[-1])
    folders.remove(split)
    return split.removeprefix("partial-"), folders  # The Hub so marks a split that it cut short.


def _by_name(path: PurePath, ambiguous: set[str]) -> tuple[str | None, list[str]]:
    """The split of a path such as en/train-00000-of-00001.parquet, and its other folders."""
    split = _split_in_name(path)
    if split is None or split in ambiguous:
        split = _stem(path) or None
    return split, [folder for folder in path.parent.parts if folder != split]


def _ambiguous_keywords(paths: Sequence[PurePath]) -> set[str]:
    """The keywords that begin several splits' names, as in test_easy and test_hard."""
    stems = defaultdict(set)
    for path in paths:
        keyword = _split_in_name(path)
        if keyword and re.fullmatch(rf"{re.escape(keyword)}([_-][A-Za-z]+)*", _stem(path)):
            stems[keyword].add(_stem(path))
    return {keyword for keyword in stems if len(stems[keyword]) > 1}


def _stem(path: PurePath) -> str:
    """The file's name without its extensions and its shard's number."""
    return re.sub(r"(-\d+-of-\d+.*|[\d_-]*)$", "", path.name.partition(".")[0])


def _split_in_name(path: PurePath) -> str | None:
    numbered = _NUMBERED.match(path.name)
    if numbered and numbered[1] not in _NO_SPLITS:
        return numbered[1]
    keyword = _KEYWORD.search(path.name)
    return keyword[0] if keyword else None
