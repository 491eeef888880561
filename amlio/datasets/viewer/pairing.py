"""Tells from their names which labels and which image go with a column of boxes or masks."""

import re
from typing import NamedTuple

from amlio.datasets.values.columns import Columns

# Words that say what a column holds. What is left of its name says which set it belongs to.
_KIND_WORDS = re.compile(
    r"b?box(es)?|bounding|rects?|labels?|class(es)?|cls|category|categories|names?|ids?"
    r"|masks?|seg|segmentations?|images?|imgs?"
)
_PREDICTION_WORDS = re.compile(r"pred.*|det|detect.*|model|outputs?|propos.*")


class OverlaySet(NamedTuple):
    """A column that is drawn over a picture."""

    column: str
    type: str
    style: int
    """Its place among the dataset's columns of this type, where a model's come last."""
    image: str | None
    labels: str | None


def overlay_sets(shown: Columns, stored: Columns, pictures: list[str]) -> list[OverlaySet]:
    """The sets among the `shown` columns, which `pictures` can carry.

    The `stored` columns count too: a query that leaves out a set's own labels or image must not
    hand it those of another.
    """
    known = stored | shown
    sets = []
    for name, column in shown.items():
        if column.type not in ("boxes", "mask"):
            continue
        style = sorted(_of_type(known, column.type), key=_is_prediction).index(name)
        labels = _labels_for(name, known)
        image = _image_for(name, [each for each in pictures if each != name], stored)
        sets.append(
            OverlaySet(name, column.type, style, image, labels if labels in shown else None)
        )
    return sets


def _labels_for(name: str, columns: Columns) -> str | None:
    candidates = _of_type(columns, "labels")
    matching = [each for each in candidates if _set_words(each) == _set_words(name)]
    if len(matching) > 1:  # Such as `labels` beside `class_ids`.
        matching = [each for each in matching if "label" in each.lower()]
    if matching:
        return matching[0] if len(matching) == 1 else None
    # Plain `labels` can only belong to the one set that there is, unless that is a model's.
    is_only_pair = len(candidates) == 1 and _of_type(columns, columns[name].type) == [name]
    if is_only_pair and not _is_prediction(name) and not _set_words(candidates[0]):
        return candidates[0]
    return None


def _image_for(name: str, pictures: list[str], stored: Columns) -> str | None:
    stored_images = _of_type(stored, "image")
    candidates = list(dict.fromkeys([*stored_images, *pictures]))
    if not candidates:
        return None

    def fit(image: str) -> tuple[int, bool]:
        """The most words in common; failing that, a plain name; failing that, the first."""
        words = _set_words(image)
        return len(words & _set_words(name)), words <= _set_words(name)

    best = max(candidates, key=fit)
    if best in pictures:
        return best
    # The dataset's only image may be here under another name, or as a crop.
    return pictures[0] if pictures and len(stored_images) == 1 else None


def _is_prediction(name: str) -> bool:
    return any(map(_PREDICTION_WORDS.fullmatch, _set_words(name)))


def _set_words(name: str) -> set[str]:
    """`gt_boxes`, `labelsGT` and `GT mask` all give {"gt"}."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z]{2})(?=[A-Z][a-z])", " ", name)
    # A number stays with its word, so that `cam1` and `cam2` have nothing in common.
    words = set()
    for word, number in re.findall(r"([^\W\d_]*)[\W_]?(\d*)", spaced.lower()):
        words.add(number if _KIND_WORDS.fullmatch(word) else word + number)
    return words - {""}


def _of_type(columns: Columns, kind: str) -> list[str]:
    return [name for name, column in columns.items() if column.type == kind]
