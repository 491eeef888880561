"""What the page can ask for."""

import json
import re
from collections.abc import Callable, Mapping
from importlib.resources import files
from typing import NamedTuple

import numpy as np

from amlio.datasets.errors import DatasetError
from amlio.datasets.format.repository import Repository
from amlio.datasets.values.columns import IN_CHUNKS
from amlio.datasets.values.sequences import count_images, decode_sequence
from amlio.datasets.viewer.cache import SelectionCache
from amlio.datasets.viewer.classes import COLOURS
from amlio.datasets.viewer.contents import contents
from amlio.datasets.viewer.descriptions import describe_sample
from amlio.datasets.viewer.files import Files
from amlio.datasets.viewer.history import History
from amlio.datasets.viewer.masks import colour_mask
from amlio.datasets.viewer.pictures import draw_exactly, draw_picture
from amlio.datasets.viewer.recordings import recording
from amlio.datasets.viewer.responses import Answer, as_json
from amlio.datasets.viewer.rows import ShownRow
from amlio.datasets.viewer.selections import Choice, Selection
from amlio.datasets.viewer.windows import linked_shape, window_of

_PAGE_TYPES = {"html": "text/html", "css": "text/css", "js": "text/javascript"}
_MOST_SAMPLES, _LARGEST_SIDE = 256, 2048


class NotFound(Exception):
    """The request names no page, sample or column."""


class Request(NamedTuple):
    path: str
    fields: Mapping[str, str]
    byte_range: str | None
    has_left: Callable[[], bool]
    """Whether the browser has stopped waiting for the answer."""

    def text(self, name: str) -> str:
        return self.fields.get(name, "")

    def number(self, name: str) -> int:
        if not re.fullmatch(r"[0-9]{1,18}", self.text(name)):
            raise NotFound
        return int(self.text(name))

    def classes(self) -> list[tuple[str, str]]:
        """The filters, each a column and one of its classes."""
        try:
            pairs = json.loads(self.text("classes") or "[]")
            return [(str(column), str(name)) for column, name in pairs]
        except (TypeError, ValueError):
            raise NotFound from None


class Answers:
    def __init__(self, repository: Repository, start_at: str) -> None:
        self._start_at = start_at
        self._history = History(repository)
        self._selections = SelectionCache(repository)
        self._files = Files(repository)
        self._routes: dict[str, Callable[[Request], Answer]] = {
            "/api/versions": self._versions,
            "/api/commits": self._commits,
            "/api/summary": self._summary,
            "/api/classes": self._classes,
            "/api/samples": self._samples,
            "/api/position": self._position,
            "/api/contents": self._contents,
            "/api/window": self._window,
            "/api/length": self._length,
            "/api/rate": self._rate,
            "/picture": self._picture,
            "/recording": self._recording,
            "/file": self._file,
        }

    def to(self, request: Request) -> Answer:
        return self._routes.get(request.path, _page_file)(request)

    def close(self) -> None:
        self._selections.cancel_all()

    def _versions(self, request: Request) -> Answer:
        at = request.text("at") or self._start_at
        versions = self._history.versions(at, request.text("since"), request.text("branch"))
        return as_json(versions | {"colours": COLOURS})

    def _commits(self, request: Request) -> Answer:
        return as_json(self._history.commits(request.text("newest"), request.number("count")))

    def _summary(self, request: Request) -> Answer:
        linked_shape.cache_clear()  # Each Run sees linked files as they now are.
        self._files.linked.cache_clear()
        return as_json(self._selection(request).summary)

    def _classes(self, request: Request) -> Answer:
        selection, column = self._selection(request), request.text("column")
        if column not in (each["column"] for each in selection.summary["classes"]):
            raise NotFound
        start, count = request.number("start"), request.number("most")
        return as_json(selection.classes(column, request.text("containing"), start, count))

    def _samples(self, request: Request) -> Answer:
        selection, first = self._selection(request), request.number("position")
        if first >= len(selection.index):
            raise NotFound
        end = min(first + min(request.number("count"), _MOST_SAMPLES), len(selection.index))
        return as_json([describe_sample(selection, position) for position in range(first, end)])

    def _position(self, request: Request) -> Answer:
        return as_json({"position": self._selection(request).position_of(request.number("id"))})

    def _contents(self, request: Request) -> Answer:
        _, row, name = self._cell(request)
        return as_json(contents(row, name, request.number("start"), request.number("most")))

    def _window(self, request: Request) -> Answer:
        _, row, name = self._cell(request)
        return as_json(window_of(row.columns[name], row.cells[name]).as_json())

    def _length(self, request: Request) -> Answer:
        _, row, name = self._cell(request, "images")
        return as_json({"length": count_images(self._files.open(row.cells[name]))})

    def _rate(self, request: Request) -> Answer:
        from amlio.datasets.values.sounds import read_sample_rate

        _, row, name = self._cell(request, "audio")
        return as_json({"rate": read_sample_rate(self._files.open(row.cells[name]))})

    def _picture(self, request: Request) -> Answer:
        """Draws a value. A mask with `over` is cut and scaled to fit the picture in that column."""
        selection, row, name = self._cell(request, "image", "images", "mask", "array", "computed")
        side = min(max(request.number("side"), 1), _LARGEST_SIDE)
        if row.columns[name].type == "images":
            (image,) = decode_sequence(self._files.open(row.cells[name]), request.number("frame"))
            return draw_picture(image, side)
        if row.sample[name] is None:
            raise DatasetError("the expression has no value for this sample", "check its indices")
        array = np.asarray(row.sample[name])
        if row.columns[name].type != "mask":
            return draw_picture(array, side)
        over, window = request.text("over"), None
        if over in row.columns:
            window = window_of(row.columns[over], row.cells[over])
        return draw_exactly(colour_mask(array, side, window, selection.objects(row, name)))

    def _recording(self, request: Request) -> Answer:
        _, row, name = self._cell(request, "audio", "video")
        return recording(self._files, row.columns[name].type, row.cells[name], request.byte_range)

    def _file(self, request: Request) -> Answer:
        """Sends a file as a download, so that a stored web page cannot run as the viewer's own."""
        _, row, name = self._cell(request, *IN_CHUNKS)
        headers = {"Content-Disposition": "attachment"}
        return Answer(row.sample.raw(name) or b"", "application/octet-stream", 200, headers)

    def _selection(self, request: Request) -> Selection:
        query = request.text("query")
        heads = request.text("heads") if "@" in query else ""
        choice = Choice(request.text("at"), query, request.text("since"), heads)
        selection = self._selections.get(choice, request.has_left)
        for column, name in request.classes():
            selection = selection.narrowed(column, name)
        return selection

    def _cell(self, request: Request, *types: str) -> tuple[Selection, ShownRow, str]:
        """The value that is asked for, which must not be None. With `old`, as it was before."""
        selection, name = self._selection(request), request.text("column")
        try:
            row = selection.row(request.number("position"))
            if request.text("old"):
                row = selection.old_row(row)
        except LookupError:
            raise NotFound from None
        if row.cells.get(name) is None or (types and row.columns[name].type not in types):
            raise NotFound
        return selection, row, name


def _page_file(request: Request) -> Answer:
    name = request.path.removeprefix("/") or "index.html"
    found = re.fullmatch(r"[a-z]+\.(html|css|js)", name)
    file = files(__package__).joinpath("page").joinpath(name)
    if not found or not file.is_file():
        raise NotFound
    return Answer(file.read_bytes(), f"{_PAGE_TYPES[found[1]]}; charset=utf-8")
