"""The column `coco`: what the source said of an image, so that an export can say it again.

It is an ordinary column, and so stays with its sample through queries, merges and copies, and is
erased with it. It holds JSON as plain text, which no loader parses and every framework can batch.
"""

import json
from typing import Any, NamedTuple

from amlio.datasets.exchange.coco_document import Document, id_text, largest_id
from amlio.datasets.values.columns import Column

RECORD = "coco"
RECORD_COLUMN = Column("text")
# Every sample keeps the header, unless the copies would exceed both of these. Then every nth does.
_HEADER_BYTES_IN_ALL, _HEADER_BYTES_A_SAMPLE = 2**20, 1024


class ImageRecord(NamedTuple):
    document: str
    """A digest of the source file."""
    image: dict[str, Any]
    annotations: list[dict[str, Any]]
    """As written, in the order of the column `annotations`."""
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


class Recorder:
    def __init__(self, document: Document) -> None:
        self._document, self._count = document, 0
        room = max(_HEADER_BYTES_A_SAMPLE, _HEADER_BYTES_IN_ALL // max(len(document.images), 1))
        self._header_every = len(json.dumps(document.header)) // room + 1
        self._positions = {id(each): n for n, each in enumerate(document.annotations)}
        listed = document.header.get("categories") or []
        self._categories = {id_text(category["id"]): category for category in listed}
        self._last_ids = [largest_id(document.images.values()), largest_id(document.annotations)]

    def record(
        self, image: dict[str, Any], annotations: list[Any], objects: int, labels: list[str]
    ) -> ImageRecord:
        positions = [self._positions[id(each)] for each in annotations]
        digest = self._document.digest
        record = ImageRecord(digest, image, annotations, positions, objects, labels, self._last_ids)
        has_header = self._count % self._header_every == 0
        self._count += 1
        if has_header:
            return record._replace(header=self._document.header)
        ids = (each.get("category_id") for each in annotations)
        used = dict.fromkeys(id_text(each) for each in ids if each is not None)
        return record._replace(categories=[self._categories[key] for key in used])


def record_text(record: ImageRecord) -> str:
    return json.dumps(record._asdict(), separators=(",", ":"))


def read_record(text: Any) -> ImageRecord | None:
    """None if the value is none that an import wrote."""
    try:
        return ImageRecord(**json.loads(text))
    except (TypeError, ValueError):
        return None
