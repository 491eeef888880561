"""Makes a sample's annotations from its columns as they are now, and from what was imported.

Boxes may have been moved, removed or reordered with no change to the other columns. So a box gets
an imported annotation only if it still has the very same numbers, and never by its place.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from amlio.datasets.errors import BadValue
from amlio.datasets.exchange.arrow_values import Remark
from amlio.datasets.exchange.coco_document import IN_COLUMNS, box_of, has_box
from amlio.datasets.exchange.coco_masks import area_of
from amlio.datasets.exchange.coco_records import (
    ANNOTATION_FIELDS,
    ImageRecord,
    digest_of,
    entry_digest,
    in_written_order,
    only,
)

Fields = dict[str, Any]
NO_RECORD = ImageRecord(
    document="", image={}, annotations=[], positions=[], objects=0, labels=[], last_ids=[0, 0]
)
_NEW = "a new or edited box has a new id, and none of the old polygons or other fields, in"
_BY_ORDER = "the nth box got the nth of `annotations` or `segmentations`, unchecked, in"
_LEFT_OUT = "left out the entries of `annotations` that belong to no box, in"
_BARE = "an object with no entry in `annotations` has no `area`, `iscrowd` or other fields, in"
_RESIZED = "left out the polygons and runs of images that have been resized"
_UNSCALED = "did not scale the boxes, areas or keypoints of images that have been resized"


class Objects(NamedTuple):
    """A sample's columns. The last two are None if it lacks them."""

    boxes: list[list[float]]
    labels: list[str]
    entries: list[Fields] | None
    segmentations: list[Any] | None


@dataclass
class Annotation:
    fields: Fields
    label: str | None = None
    """If None, the fields say the category or there is none."""
    position: int | None = None
    """In the source's list. None for one that is not the source's."""


def annotations_of(
    now: Objects, record: ImageRecord, size: list[int], remark: Remark
) -> list[Annotation]:
    """A sample's annotations: first in the order of its boxes, then those without a box."""
    count = max(len(now.boxes), len(now.labels))
    record = _with_shapes(record, now.segmentations)
    entries, loose = _match_entries(now.entries or [], record)
    boxless = [
        _imported(record, number, entries.get(number))
        for number in range(record.objects, len(record.annotations))
        if number in entries
    ]
    for place in [place for place in loose if place >= count]:
        if {"bbox", "category", "caption"} & loose[place].keys():
            boxless.append(_added(loose.pop(place)))
    are_in_step = len(now.entries or ()) == count + len(boxless)
    annotations = []
    for place, number in enumerate(_match_objects(now, record, set(entries))):
        if number is not None:
            annotation = _imported(record, number, entries.get(number))
            if number not in entries:
                remark(_BARE)
        elif are_in_step and place in loose:
            annotation = Annotation(dict(loose.pop(place)))
            remark(_BY_ORDER)
        else:
            annotation = Annotation({})
            if record is not NO_RECORD:
                remark(_NEW)
        if now.labels:
            annotation.label = now.labels[place]
        if number is None and now.boxes:
            annotation.fields["bbox"] = now.boxes[place]
        annotations.append(annotation)
    if loose:
        remark(_LEFT_OUT)
    annotations += boxless
    if record.size not in (None, size):
        _drop_shapes_of_resized(annotations, remark)
    if now.segmentations:
        _apply_segmentations(annotations, now.segmentations, record, size, remark)
    for annotation in annotations[:count]:
        if annotation.position is None and now.boxes:  # pycocotools cannot evaluate without these.
            _, _, width, height = annotation.fields["bbox"]
            annotation.fields = {"area": width * height, "iscrowd": 0} | annotation.fields
    return annotations


def _drop_shapes_of_resized(annotations: list[Annotation], remark: Remark) -> None:
    """Removes the polygons and runs, which were drawn for the image's old size."""
    for annotation in annotations:
        if annotation.fields.pop("segmentation", None):
            remark(_RESIZED)
        if annotation.position is not None:
            remark(_UNSCALED)


def _with_shapes(record: ImageRecord, shapes: list[Any] | None) -> ImageRecord:
    """The record with those of the imported polygons that `segmentations` still has."""
    if not record.has_shape_digests and shapes != []:
        return record  # Its own are the only ones, and no column has been emptied of them.
    by_digest = {digest_of(shape): shape for shape in shapes or ()}
    annotations = [dict(written) for written in record.annotations]
    for fields in annotations:
        if not fields.get("segmentation"):
            continue
        if record.has_shape_digests and fields["segmentation"] in by_digest:
            fields["segmentation"] = by_digest[fields["segmentation"]]
        else:
            del fields["segmentation"]
    return record._replace(annotations=annotations)


def _imported(record: ImageRecord, number: int, entry: Fields | None) -> Annotation:
    """Rebuilds an imported annotation, whose fields in the column `annotations` take priority."""
    written = record.annotations[number]
    if entry is None:
        return Annotation(only(written, ANNOTATION_FIELDS), None, record.positions[number])
    fields = only(written, IN_COLUMNS) | entry
    label = None if "category" in written else _take_category(fields)
    return Annotation(in_written_order(fields, written), label, record.positions[number])


def _added(entry: Fields) -> Annotation:
    fields = dict(entry)
    return Annotation(fields, _take_category(fields))


def _take_category(fields: Fields) -> str | None:
    """The name that the import notes in an annotation which has no place in `labels`."""
    name: str | None = fields.pop("category", None)
    return name


def _match_entries(
    entries: list[Fields], record: ImageRecord
) -> tuple[dict[int, Fields], dict[int, Fields]]:
    """The entries by their imported annotation's number, and the others by their own place."""

    def own_id(fields: Fields) -> str | None:
        return None if fields.get("id") is None else repr(fields["id"])

    matched: dict[int, Fields] = {}
    loose = dict(enumerate(entries))
    digests, ids = record.entry_digests or [], list(map(own_id, record.annotations))
    # First match the entries that are unchanged, and then match the rest by id.
    for key_of, imported in ((entry_digest, digests), (own_id, ids)):
        free = _grouped({n: key for n, key in enumerate(imported) if n not in matched})
        for place, entry in list(loose.items()):
            key = key_of(entry)
            if key is not None and free[key]:
                matched[free[key].pop(0)] = loose.pop(place)
    return matched, loose


def _match_objects(now: Objects, record: ImageRecord, listed: set[int]) -> list[int | None]:
    """For each object, the number of the imported annotation that it surely is.

    `listed` are those that the column `annotations` still has.
    """
    boxes = [box_of(each) for each in record.annotations[: record.objects] if has_box(each)]
    count = max(len(now.boxes), len(now.labels))
    if (now.boxes, now.labels) == (boxes, record.labels):
        return list(range(count))
    numbers: list[int | None] = [None] * count
    if not now.boxes:  # Labels alone cannot tell an edit from a new order.
        return numbers
    # First match by box and label together, and then match the rest by box alone.
    for labels, old_labels in ((now.labels, record.labels), ([], [])):
        old = _grouped(
            {n: _key(boxes, old_labels, n) for n in range(len(boxes)) if n not in numbers}
        )
        new = _grouped({n: _key(now.boxes, labels, n) for n in range(count) if numbers[n] is None})
        for key, places in new.items():
            twins = old[key]
            if len(twins) > len(places):
                twins = [number for number in twins if number in listed]
            if len(twins) <= len(places):
                for place, number in zip(places, twins, strict=False):
                    numbers[place] = number
    return numbers


def _key(boxes: Sequence[list[float]], labels: Sequence[str], place: int) -> object:
    return tuple(boxes[place]), labels[place] if labels else None


def _grouped(keys: dict[int, Any]) -> defaultdict[Any, list[int]]:
    groups = defaultdict(list)
    for number, key in keys.items():
        groups[key].append(number)
    return groups


def _apply_segmentations(
    annotations: list[Annotation],
    shapes: list[Any],
    record: ImageRecord,
    size: list[int],
    remark: Remark,
) -> None:
    """Gives the annotations the shapes in the column `segmentations`, if it was edited."""
    imported = [each.get("segmentation") for each in record.annotations]
    if shapes == imported:
        return
    hint = "give it one entry for each annotation, in their order, or leave that column out"
    if len(shapes) != len(annotations):
        raise BadValue("`segmentations` is out of step with its boxes", hint)
    for annotation, shape in zip(annotations, shapes, strict=True):
        if annotation.position is not None:
            if shape == imported[record.positions.index(annotation.position)]:
                continue
            if shape and shape in imported:
                raise BadValue("`segmentations` gives a box another object's polygon", hint)
        elif shape in imported or not shape:
            continue
        else:
            remark(_BY_ORDER)
        if not shape:
            annotation.fields.pop("segmentation", None)
            continue
        annotation.fields["segmentation"] = shape
        if record is not NO_RECORD or "area" not in annotation.fields:
            annotation.fields["area"] = area_of(shape, *size)
