"""Imports COCO annotations with their images."""

import zlib
from collections import Counter
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any
from unicodedata import normalize

from amlio.datasets.errors import BadValue, DatasetError, reason
from amlio.datasets.exchange.coco_document import (
    IN_COLUMNS,
    NOT_COCO,
    Document,
    box_of,
    has_box,
    id_text,
    images_folder,
    plain_id,
)
from amlio.datasets.exchange.coco_masks import draw_mask
from amlio.datasets.exchange.coco_records import (
    IMAGE_FIELDS,
    RECORD,
    RECORD_COLUMN,
    Recorder,
    record_text,
)
from amlio.datasets.exchange.fetching import SourceFiles
from amlio.datasets.exchange.notes import Notes
from amlio.datasets.exchange.source_classes import declared_or
from amlio.datasets.exchange.sources import Source
from amlio.datasets.stores import Location
from amlio.datasets.values.columns import Column, Columns
from amlio.datasets.values.encoding import encode
from amlio.diagnostics import shown


def read(
    source: str, declared: Columns, files: SourceFiles, images: Location | None = None
) -> Source:
    path, notes = Path(source), Notes()
    try:
        document = Document(path, notes)
        listed = list(document.images.values())
        folder = files.add(images) if images else _find_images(files, path, listed, notes)
        columns = _columns(document, declared, notes)
        objects = _Objects(document, notes)
        recorder = Recorder(document, has_segmentations="segmentations" in columns)
    except NOT_COCO as error:
        raise _malformed(shown(path), error) from None

    def row(key: str, image: Any) -> dict[str, Any]:
        name = str(image["file_name"]).replace("\\", "/")
        values = {"id": plain_id(image["id"]), "path": name}
        values["image"] = _image_path(files, folder, name)
        annotations = objects.in_order(document.by_image[key])
        values |= objects.values(annotations)
        if "mask" in columns:  # Some tools write a size as 480.0 or "480".
            values["mask"] = draw_mask(int(image["height"]), int(image["width"]), annotations)
        if "segmentations" in columns:
            values["segmentations"] = [each.get("segmentation") for each in annotations]
        if "image_info" in columns:
            values["image_info"] = {k: v for k, v in image.items() if k not in ("id", "file_name")}
        count = max(len(values["boxes"]), len(values["labels"]))
        values[RECORD] = recorder.record(image, annotations, count, values["labels"])
        return values

    def rows() -> Iterator[tuple[str, dict[str, Any]]]:
        for key, image in document.images.items():
            place = f"{path}, image {shown(key)}"
            try:
                values = row(key, image)
            except NOT_COCO as error:
                raise _malformed(place, error) from None
            yield place, values
        notes.report()

    return Source(columns, rows(), amend=partial(_finish_record, columns["image"]))


def _finish_record(image_column: Column, cells: dict[str, Any]) -> None:
    """Adds the image's true size and checksum to the `coco` cell, and makes it text.

    An export tells by them whether the image has changed. The sizes that COCO states may be wrong.
    """
    record = cells[RECORD]
    if image_column.type == "image" and not image_column.linked:
        try:
            image = cells["image"] = encode(image_column, cells["image"])
        except BadValue as error:
            raise error.of("the new sample", "image") from None
        record = record._replace(size=image.shape[:2], checksum=zlib.crc32(image.data))
    cells[RECORD] = record_text(record)


def _columns(document: Document, declared: Columns, notes: Notes) -> Columns:
    images = document.images.values()
    classes = tuple(dict.fromkeys(document.categories.values()))
    are_numbered = all(isinstance(plain_id(image["id"]), int) for image in images)
    columns = {
        "id": Column("int" if are_numbered else "text"),
        "path": Column("text"),
        "image": Column("image"),
        "boxes": Column("boxes"),
        "labels": Column("labels", classes=classes),
    }
    if any(each.get("segmentation") for each in document.annotations):
        columns["mask"] = Column("mask")
    columns["annotations"] = Column("json")
    if any(image.keys() - set(IMAGE_FIELDS) for image in images):
        columns["image_info"] = Column("json")
    if "segmentations" in declared:
        columns["segmentations"] = Column("json")
    columns[RECORD] = RECORD_COLUMN
    numbers = tuple(str(number) for number in range(len(classes)))
    names_are_other_numbers = all(map(str.isdecimal, classes)) and classes != numbers
    if tuple(document.categories) != numbers or names_are_other_numbers:
        notes.add("classes are numbered from 0 as `categories` lists them, not by id", "labels")
    return {name: declared_or(declared.get(name), column) for name, column in columns.items()}


class _Objects:
    """Puts annotations into `boxes`, `labels` and `annotations`, so that the nth of each agree."""

    def __init__(self, document: Document, notes: Notes) -> None:
        self._names, self._notes = document.categories, notes
        self._has_boxes = any(map(has_box, document.annotations))
        self._has_labels = any(map(_has_category, document.annotations))
        uses = Counter(self._names.values())
        self._shared_names = [name for name, times in uses.items() if times > 1]
        remark = "categories of one name are one class, and `annotations` keeps their ids"
        notes.add(remark, *self._shared_names)

    def in_order(self, annotations: list[Any]) -> list[Any]:
        """Sorts the annotations so that those without a box or a category go last."""
        return sorted(annotations, key=lambda each: not self._is_complete(each))

    def values(self, annotations: list[Any]) -> dict[str, Any]:
        complete = list(filter(self._is_complete, annotations))
        return {
            "boxes": [box_of(each) for each in complete if self._has_boxes],
            "labels": [self._name(each) for each in complete if self._has_labels],
            "annotations": list(map(self._other_fields, annotations)),
        }

    def _is_complete(self, annotation: Any) -> bool:
        """Whether the annotation has a box and a category, as far as the file uses them."""
        lacks_box = self._has_boxes and not has_box(annotation)
        lacks_category = self._has_labels and not _has_category(annotation)
        return not (lacks_box or lacks_category)

    def _other_fields(self, annotation: Any) -> dict[str, Any]:
        fields = {key: value for key, value in annotation.items() if key not in IN_COLUMNS}
        name = self._name(annotation) if _has_category(annotation) else None
        if name in self._shared_names:
            fields["category_id"] = annotation["category_id"]
        if not self._is_complete(annotation):
            remark = "what lacks a box or a category is only in `annotations`, for the images"
            self._notes.add(remark, annotation["image_id"])
            if has_box(annotation):
                fields["bbox"] = annotation["bbox"]
            if name is not None:
                fields = {"category": name, "category_id": annotation["category_id"]} | fields
        return fields

    def _name(self, annotation: Any) -> str:
        key = id_text(annotation["category_id"])
        if key not in self._names:
            raise ValueError(f"the category {shown(key)} is not listed")
        return self._names[key]


def _has_category(annotation: Any) -> bool:
    return annotation.get("category_id") is not None


def _image_path(files: SourceFiles, folder: Path, name: str) -> Path:
    """The path of an image.

    macOS spells a letter and its accent apart, so a file's name may differ from its entry.
    """
    if name.isascii():
        return folder / name
    spellings = (name, normalize("NFC", name), normalize("NFD", name))
    return folder / next((each for each in spellings if files.exists(folder / each)), name)


def _find_images(files: SourceFiles, annotations: Path, images: list[Any], notes: Notes) -> Path:
    """Finds the images where an export puts them, beside the file, or in COCO's own layout."""
    here, split = annotations.absolute().parent, annotations.stem.rpartition("_")[2]
    first = str(images[0]["file_name"]).replace("\\", "/") if images else ""
    usual = [
        base / name
        for base in (here, here.parent)
        for name in ("", "images", split, f"images/{split}")
    ]
    exported = images_folder(annotations.absolute())

    def has_images(folder: Path) -> bool:
        return not images or files.exists(_image_path(files, folder, first))

    for folder in filter(has_images, [exported, *usual]):
        if images and folder == exported and any(map(has_images, usual)):
            notes.add(
                "several folders have the images, and without --images they are from", folder.name
            )
        return folder
    raise DatasetError(f"cannot find the image {shown(first)}", "name its folder with --images")


def _malformed(place: str, error: Exception) -> DatasetError:
    said = f"the key {error} is missing" if isinstance(error, KeyError) else reason(error)
    return DatasetError(f"{place} is not valid COCO: {said}", "correct the file")
