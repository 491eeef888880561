"""The column `coco`: what the source said of an image, so that an export can say it again.

It is an ordinary column, and so stays with its sample through queries, merges and copies, and is
erased with it. It holds JSON as plain text, which no loader parses and every framework can batch.

What `path`, `image_info`, `annotations` and `segmentations` hold is not repeated here, so that it
is gone once they are cleared. The record keeps the order of those fields, and digests to know them.
"""

import hashlib
import json
from typing import Any, NamedTuple

from amlio.datasets.exchange.coco_document import IN_COLUMNS, Document, id_text, largest_id
from amlio.datasets.values.columns import Column

RECORD = "coco"
RECORD_COLUMN = Column("text")
IMAGE_FIELDS = ("id", "file_name", "width", "height")
ANNOTATION_FIELDS = ("id", *IN_COLUMNS)
"""Of an image and an annotation, the record has the values of only these. The others are None."""
# Every sample keeps the header, unless the copies would exceed both of these. Then every nth does.
_HEADER_BYTES_IN_ALL, _HEADER_BYTES_A_SAMPLE = 2**20, 1024


class ImageRecord(NamedTuple):
    document: str
    """A digest of the source file."""
    image: dict[str, Any]
    annotations: list[dict[str, Any]]
    """In the order of the column `annotations`."""
    positions: list[int]
    """Those of the annotations in the source's list."""
    objects: int
    """How many of the first annotations went into `boxes` and `labels`."""
    labels: list[str]
    last_ids: list[int]
    """The source's largest image id and annotation id. New ones must not take a deleted one's."""
    header: dict[str, Any] | None = None
    """The source without its images and annotations."""
    categories: list[dict[str, Any]] | None = None
    """Where there is no header, those that this image uses."""
    size: list[int] | None = None
    """The true height and width, which tell whether the image has been resized since."""
    checksum: int | None = None
    """Of the image's file."""
    entry_digests: list[str] | None = None
    """For each annotation, its `entry_digest`."""
    has_shape_digests: bool = False
    """Whether the polygons went into `segmentations`, and a `digest_of` stands for each here."""


class Recorder:
    def __init__(self, document: Document, has_segmentations: bool) -> None:
        self._document, self._count = document, 0
        self._has_segmentations = has_segmentations
        room = max(_HEADER_BYTES_A_SAMPLE, _HEADER_BYTES_IN_ALL // max(len(document.images), 1))
        self._header_every = len(json.dumps(document.header)) // room + 1
        self._positions = {id(each): n for n, each in enumerate(document.annotations)}
        listed = document.header.get("categories") or []
        self._categories = {id_text(category["id"]): category for category in listed}
        self._last_ids = [largest_id(document.images.values()), largest_id(document.annotations)]

    def record(
        self, image: dict[str, Any], annotations: list[Any], objects: int, labels: list[str]
    ) -> ImageRecord:
        record = ImageRecord(
            document=self._document.digest,
            image=_image_outline(image),
            annotations=list(map(self._annotation_outline, annotations)),
            positions=[self._positions[id(each)] for each in annotations],
            objects=objects,
            labels=labels,
            last_ids=self._last_ids,
            entry_digests=list(map(entry_digest, annotations)),
            has_shape_digests=self._has_segmentations,
        )
        has_header = self._count % self._header_every == 0
        self._count += 1
        if has_header:
            return record._replace(header=self._document.header)
        ids = (each.get("category_id") for each in annotations)
        used = dict.fromkeys(id_text(each) for each in ids if each is not None)
        return record._replace(categories=[self._categories[key] for key in used])

    def _annotation_outline(self, annotation: dict[str, Any]) -> dict[str, Any]:
        outline = dict.fromkeys(annotation) | only(annotation, ANNOTATION_FIELDS)
        if self._has_segmentations and outline.get("segmentation"):
            outline["segmentation"] = digest_of(outline["segmentation"])
        return outline


def _image_outline(image: dict[str, Any]) -> dict[str, Any]:
    outline = dict.fromkeys(image) | only(image, IMAGE_FIELDS)
    if isinstance(image["file_name"], str) and "\\" not in image["file_name"]:
        outline["file_name"] = None  # `path` spells it the same.
    return outline


def only(fields: dict[str, Any], keys: tuple[str, ...]) -> dict[str, Any]:
    return {key: value for key, value in fields.items() if key in keys}


def in_written_order(fields: dict[str, Any], written: dict[str, Any]) -> dict[str, Any]:
    return {key: fields[key] for key in written if key in fields} | fields


def digest_of(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:16]


def entry_digest(fields: dict[str, Any]) -> str:
    """The same for an annotation and for its entry in the column `annotations`."""
    return digest_of({key: fields[key] for key in fields.keys() - {*IN_COLUMNS, "category"}})


def record_text(record: ImageRecord) -> str:
    return json.dumps(record._asdict(), separators=(",", ":"))


def read_record(text: Any) -> ImageRecord | None:
    """Parses a `coco` cell. Returns None if no import wrote the value."""
    try:
        return ImageRecord(**json.loads(text))
    except (TypeError, ValueError):
        return None
