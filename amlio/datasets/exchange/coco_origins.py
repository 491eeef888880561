"""What a view's samples, and their dataset's first commit, still know of a COCO source."""

from collections.abc import Iterator
from typing import Any

from amlio.datasets.errors import DatasetError
from amlio.datasets.exchange.coco_document import id_text
from amlio.datasets.exchange.coco_records import RECORD, RECORD_COLUMN, ImageRecord, read_record
from amlio.datasets.exchange.notes import Notes
from amlio.datasets.exchange.source_ids import SOURCE_ID
from amlio.datasets.format.repository import MAIN, Repository
from amlio.datasets.reading.index import Index
from amlio.datasets.versions.history import ancestors


class Origins:
    def __init__(self, index: Index, notes: Notes) -> None:
        self.header: dict[str, Any] | None = None
        """None if the source's is not known."""
        self.last_image_id = self.last_annotation_id = 0
        self.id_columns = [f"{SOURCE_ID}_2", SOURCE_ID, "id"]
        """Where a sample's own id may be, best first. A copy moves `source_id` aside."""
        headers = _Headers()
        for record in _records(index):
            headers.add(record)
            image_id, annotation_id = record.last_ids
            self.last_image_id = max(self.last_image_id, image_id)
            self.last_annotation_id = max(self.last_annotation_id, annotation_id)
        if not headers.are_complete:
            self._ask_first_commit(index, headers)
        self.header = headers.joined(notes)
        if self.header and len(index) and index.columns.get(RECORD) != RECORD_COLUMN:
            notes.add("the source's ids and polygons are only certain with the column", RECORD)

    def _ask_first_commit(self, index: Index, headers: "_Headers") -> None:
        first, imported_format = _first_commit(index.repository)
        if first is None:
            return
        if imported_format:  # An import leaves its source's `source_id` where it is.
            self.id_columns.pop(0)
        for record in _records(first):
            if record.header is not None and headers.wants(record):
                headers.add(record)
                if headers.are_complete:
                    return


class _Headers:
    """The headers of the source files that the samples come from, by the files' digests."""

    def __init__(self) -> None:
        self._whole: dict[str, dict[str, Any] | None] = {}
        self._used: dict[str, dict[str, Any]] = {}
        """The categories that samples use, by id."""

    @property
    def are_complete(self) -> bool:
        return bool(self._whole) and None not in self._whole.values()

    def wants(self, record: ImageRecord) -> bool:
        return not self._whole or record.document in self._whole

    def add(self, record: ImageRecord) -> None:
        self._whole[record.document] = self._whole.get(record.document) or record.header
        used = self._used.setdefault(record.document, {})
        used.update({id_text(each["id"]): each for each in record.categories or ()})

    def joined(self, notes: Notes) -> dict[str, Any] | None:
        headers = [header for header in self._whole.values() if header is not None]
        used = [each for categories in self._used.values() for each in categories.values()]
        if not self._whole:
            return None
        if not headers:
            notes.add("these samples no longer have the source's", "info", "licenses")
            notes.add("ids are new for those that no sample uses of the", "categories")
            categories = list({id_text(each["id"]): each for each in used}.values())
            headers = [{"images": [], "annotations": [], "categories": categories}]
        first = headers[0]
        listed = {id_text(each["id"]): each for each in first.get("categories") or ()}
        do_agree = all(listed.get(id_text(each["id"])) == each for each in used) and all(
            header.get(part) == first.get(part)
            for header in headers
            for part in ("categories", "licenses")
        )
        if len(self._whole) > 1 and not do_agree:
            raise DatasetError(
                "the samples are from COCO files whose categories or licenses differ",
                f"export those of each file apart, or leave out the column '{RECORD}' for new ids",
            )
        differing = (
            part for header in headers for part in header if header[part] != first.get(part)
        )
        notes.add("the samples are from several COCO files, and have the first one's", *differing)
        return first


def _records(index: Index) -> Iterator[ImageRecord]:
    if index.columns.get(RECORD) != RECORD_COLUMN:
        return
    for table in index.tables(index.only([RECORD])):
        for text in table[RECORD].drop_null().to_pylist():
            if record := read_record(text):
                yield record


def _first_commit(repository: Repository) -> tuple[Index | None, str | None]:
    """The first commit's samples, and the format that it imported. A mix has neither."""
    try:
        *_, first = ancestors(repository, repository.resolve(MAIN))
    except DatasetError:
        return None, None
    imported_format = (first.lineage or {}).get("format")
    return Index.stored(repository, first.columns, first.samples), imported_format
