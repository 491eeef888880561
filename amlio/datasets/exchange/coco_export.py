"""Exports a COCO annotations file, with a folder of its images."""

import json
import os
import zlib
from collections.abc import Iterator
from functools import partial
from itertools import count
from pathlib import Path, PurePosixPath
from typing import Any, BinaryIO

from PIL import Image

from amlio.datasets.errors import BadValue, DatasetError, reason, sample_name
from amlio.datasets.exchange.coco_document import NOT_COCO, images_folder, largest_id
from amlio.datasets.exchange.coco_ids import Categories, Ids, Owner
from amlio.datasets.exchange.coco_objects import NO_RECORD, Annotation, Objects, annotations_of
from amlio.datasets.exchange.coco_origins import Origins
from amlio.datasets.exchange.coco_records import (
    IMAGE_FIELDS,
    RECORD,
    ImageRecord,
    in_written_order,
    only,
    read_record,
)
from amlio.datasets.exchange.notes import Notes
from amlio.datasets.exchange.unpacking import filling
from amlio.datasets.reading.index import Index
from amlio.datasets.reading.samples import Sample, as_stored, row_of, samples
from amlio.datasets.threads import in_order
from amlio.datasets.values.encoded import Encoded
from amlio.diagnostics import shown
from amlio.diagnostics.reporter import Advance
from amlio.system.writing import replacing

_JSON_COLUMNS = ("annotations", "segmentations", "image_info")
_dump = partial(json.dumps, separators=(",", ":"))


def write(index: Index, destination: Path, advance: Advance) -> None:
    """Writes the export.

    NAME.json has its images in NAME_images. A folder gets `annotations.json` and `images`.
    """
    notes = Notes()
    export = _Export(index, notes)
    if destination.suffix.lower() == ".json":
        file, new_folder = destination, images_folder(destination)
        folder = new_folder
    else:
        file, new_folder = destination / "annotations.json", destination
        folder = destination / "images"
    with filling(new_folder):
        for sample, image in export.images():
            export.add(sample, image, folder)
            advance(1)
        with replacing(file, replace=False) as opened:  # Last, so that it vouches for the images.
            export.write_document(opened)
    notes.report()


class _Export:
    def __init__(self, index: Index, notes: Notes) -> None:
        self._index, self._notes = index, notes
        self._image, self._boxes, self._labels = (
            _column_of_type(index, kind) for kind in ("image", "boxes", "labels")
        )
        types = {name: column.type for name, column in index.columns.items()}
        self._origins = Origins(index, notes)
        ids = [name for name in self._origins.id_columns if types.get(name) in ("int", "text")]
        self._id = ids[0] if ids else None
        self._read = [self._image, self._boxes, self._labels]
        self._read += [name for name in _JSON_COLUMNS if types.get(name) == "json"]
        self._read += [name for name in (*ids, "path", RECORD) if name in types]
        notes.add("left out these columns", *(name for name in types if name not in self._read))
        self._header = self._origins.header or {"info": {}, "licenses": []}
        self._categories = Categories(self._header.get("categories") or ())
        if self._origins.header is None:
            remark = (
                "no `categories`, `info` or `licenses` are known; numbered from 1 the classes of"
            )
            notes.add(remark, self._labels)
            for name in index.columns[self._labels].classes:
                self._categories.id_for(name)
        self._image_ids = Ids(max(self._origins.last_image_id, self._largest_own_id()))
        self._annotation_ids = Ids(self._origins.last_annotation_id)
        self._images: list[str] = []
        self._annotations: list[tuple[float, str]] = []
        """As JSON text, which takes a tenth of the memory, with the places that they had."""

    def images(self) -> Iterator[tuple[Sample, Encoded | None]]:
        def with_image(sample: Sample) -> tuple[Sample, Encoded | None]:
            return sample, as_stored(sample, self._image)

        found = samples(self._index, self._index.only(self._read))
        is_linked = self._index.columns[self._image].linked
        return in_order(with_image, found) if is_linked else map(with_image, found)

    def add(self, sample: Sample, image: Encoded | None, folder: Path) -> None:
        name = sample_name(row_of(sample))
        try:
            self._add(sample, image, folder)
        except BadValue as error:
            raise DatasetError(f"{name} cannot be COCO: {error.message}", error.hint) from None
        except NOT_COCO as error:
            hint = "correct its `annotations`, `segmentations` or `image_info`, or leave them out"
            raise DatasetError(f"{name} cannot be COCO: {reason(error)}", hint) from None

    def write_document(self, file: BinaryIO) -> None:
        self._annotations.sort(key=lambda placed: placed[0])
        lists = {
            "images": self._images,
            "annotations": [text for _, text in self._annotations],
            "categories": list(map(_dump, self._categories.listed)),
        }
        parts = {key: _dump(value) for key, value in self._header.items()}
        for key, texts in lists.items():
            # A source that has no annotations, as a test set, comes back without the key.
            if texts or self._origins.header is None:
                parts[key] = "[" + ",\n".join(texts) + "]"
        members = ",\n".join(f"{_dump(key)}:{text}" for key, text in parts.items())
        file.writelines([b"{", members.encode(), b"}\n"])

    def _add(self, sample: Sample, image: Encoded | None, folder: Path) -> None:
        if image is None or image.shape is None:
            raise BadValue("it has no image", "leave it out with a query")
        record, size = read_record(sample.get(RECORD)) or NO_RECORD, list(image.shape[:2])
        entry = only(record.image, IMAGE_FIELDS) | (sample.get("image_info") or {})
        entry = in_written_order(entry, record.image)
        if record.size not in (None, size) or record is NO_RECORD:
            entry |= {"height": size[0], "width": size[1]}
        entry["id"] = self._image_id(sample, record)
        is_replaced = record.checksum not in (None, zlib.crc32(image.data))
        is_as_imported = record is not NO_RECORD and not is_replaced
        entry["file_name"] = self._write_image(sample, entry, image, folder, is_as_imported)
        self._images.append(_dump(entry))

        def remark(text: str) -> None:
            self._notes.add(text, entry["file_name"])

        if record.size == size and is_replaced:
            remark("kept the annotations of images that have changed since their import")
        for annotation in annotations_of(self._objects(sample, record), record, size, remark):
            fields = annotation.fields
            if "image_id" not in fields or entry["id"] != record.image.get("id"):
                fields["image_id"] = entry["id"]
            if annotation.label is not None:
                written = fields.get("category_id")
                fields["category_id"] = self._categories.id_for(annotation.label, written)
            self._give_id(annotation, record)
            position = float("inf") if annotation.position is None else annotation.position
            self._annotations.append((position, _dump(fields)))

    def _objects(self, sample: Sample, record: ImageRecord) -> Objects:
        boxes = [] if sample[self._boxes] is None else sample[self._boxes].tolist()
        labels = sample[self._labels] or []
        was_unlabelled = record.objects and not record.labels
        was_boxless = record.labels and not record.annotations[0].get("bbox")
        is_as_imported = (was_unlabelled and not labels) or (was_boxless and not boxes)
        if len(boxes) != len(labels) and not is_as_imported:
            message = (
                f"it has {len(boxes)} of `{self._boxes}` and {len(labels)} of `{self._labels}`"
            )
            raise BadValue(message, "give each box one label")
        return Objects(boxes, labels, sample.get("annotations"), sample.get("segmentations"))

    def _largest_own_id(self) -> int:
        if self._id is None:
            return 0
        ids = self._index.table(self._index.only([self._id]))[self._id].to_pylist()
        return largest_id({"id": each} for each in ids)

    def _image_id(self, sample: Sample, record: ImageRecord) -> Any:
        wanted, may_be_taken = record.image.get("id"), False
        if wanted is None and self._id:
            wanted = sample[self._id]
            may_be_taken = self._origins.last_image_id >= max(largest_id([{"id": wanted}]), 1)
        if wanted is None:
            return self._image_ids.new()
        if not may_be_taken and self._image_ids.claim(wanted):
            return wanted
        self._notes.add("gave new ids to the images that had these, which may be another's", wanted)
        return self._image_ids.new()

    def _give_id(self, annotation: Annotation, record: ImageRecord) -> None:
        wanted, position = annotation.fields.get("id"), annotation.position
        if wanted is None and position is not None:
            return  # The source gave it none.
        if (
            position is None
            and 0 < largest_id([annotation.fields]) <= self._origins.last_annotation_id
        ):
            is_kept = False  # It may be that of one of the source's annotations.
        else:
            owner = None if position is None else Owner(record.document, position)
            is_kept = wanted is not None and self._annotation_ids.claim(wanted, owner)
        if not is_kept:
            annotation.fields["id"] = self._annotation_ids.new()
            if wanted is not None:
                remark = "gave new ids to the annotations that had these, which may be another's"
                self._notes.add(remark, wanted)

    def _write_image(
        self, sample: Sample, entry: Any, image: Encoded, folder: Path, is_as_imported: bool
    ) -> Any:
        """Writes an image, and returns its `file_name`: the source's, unless it had to change."""
        written, path = entry.get("file_name"), sample.get("path")
        as_path = None if written is None else str(written).replace("\\", "/")
        wanted = path if path and isinstance(path, str) else f"{len(self._images)}.{image.format}"
        if not is_as_imported and _names_another_format(wanted, image):
            self._notes.add("changed the extension to the image's format, of", wanted)
            wanted = str(PurePosixPath(wanted).with_suffix(f".{image.format}"))
        name = _write_file(folder, wanted, image)
        if name != wanted:
            self._notes.add("renamed the images whose paths were taken or led outside", wanted)
        return written if name == as_path else name


def _names_another_format(name: str, image: Encoded) -> bool:
    formats = Image.registered_extensions()
    named = formats.get(PurePosixPath(name).suffix.lower())
    return named is not None and named != formats.get(f".{image.format}")


def _write_file(folder: Path, wanted: str, image: Encoded) -> str:
    """Writes an image and returns its name. Samples with equal names and bytes share a file."""
    path, name = PurePosixPath(wanted), wanted
    if path.is_absolute() or ".." in path.parts or not path.name:
        path = PurePosixPath(path.name.strip(".") or f"image.{image.format}")
        name = str(path)
    for number in count(2):
        file = folder / name
        if not os.path.lexists(file):
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(image.data)
            break
        if file.is_file() and file.read_bytes() == image.data:
            break
        name = str(path.with_stem(f"{path.stem}-{number}"))
    return name


def _column_of_type(index: Index, kind: str) -> str:
    """The column of this type that is named after the type, or else the only one."""
    names = [name for name, column in index.columns.items() if column.type == kind]
    if kind in names:
        return kind
    if len(names) == 1:
        return names[0]
    if names:
        message = f"COCO takes one column of type {kind}, not {' and '.join(map(shown, names))}"
        raise DatasetError(message, "choose one with a query")
    hint = (
        "it takes columns of the types image, boxes and labels; `materialize` computed ones first"
    )
    raise DatasetError(f"there is no column of type {kind} for COCO", hint)
