"""Copies files from storage to the disk, in parallel and in pieces."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from amlio.datasets.errors import DatasetError, MissingFile
from amlio.datasets.stores.base import Bytes, Listed, Store
from amlio.datasets.threads import in_order
from amlio.diagnostics import shown
from amlio.diagnostics.reporter import Advance

_PIECE_BYTES = 8 * 2**20


class _Piece(NamedTuple):
    file: Listed
    start: int
    length: int


def look_up(store: Store, name: str) -> Listed | None:
    try:
        return store.stat(name)
    except MissingFile:
        return None


def download(store: Store, files: list[Listed], folder: Path, advance: Advance) -> None:
    """Copies the files into a folder, in which each must exist already, and be empty."""
    large = [file for file in files if file.size > _PIECE_BYTES]
    piece_bytes = _PIECE_BYTES if not large or _serves_ranges(store, large[0]) else None

    def copy(piece: _Piece) -> int:
        with (folder / piece.file.name).open("r+b") as file:
            file.seek(piece.start)
            written = sum(map(file.write, _contents(store, piece)))
        if written != piece.length:
            raise _changed(store, piece.file)
        return written

    def check(file: Listed) -> None:
        """Pieces of two versions would make a file that never was."""
        now = look_up(store, file.name)
        if now is None or (now.size, int(now.modified)) != (file.size, int(file.modified)):
            raise _changed(store, file)

    for written in in_order(copy, _pieces(files, piece_bytes)):
        advance(written)
    if piece_bytes:
        list(in_order(check, large))


def _pieces(files: list[Listed], most: int | None) -> Iterator[_Piece]:
    for file in files:
        step = most or file.size or 1
        for start in range(0, file.size, step):
            yield _Piece(file, start, min(step, file.size - start))


def _contents(store: Store, piece: _Piece) -> Iterator[Bytes]:
    if piece.length < piece.file.size:
        return iter([store.read(piece.file.name, piece.start, piece.length)])
    return store.stream(piece.file.name)


def _serves_ranges(store: Store, file: Listed) -> bool:
    """Whether the store can read part of a file, which a simple web server cannot.

    Any other fault shows when the whole file is asked for.
    """
    try:
        store.read(file.name, 0, 1)
    except DatasetError:
        return False
    return True


def _changed(store: Store, file: Listed) -> DatasetError:
    message = f"{shown(file.name)} in {shown(store.label)} changed while it was read"
    return DatasetError(message, "try again once it is written")
