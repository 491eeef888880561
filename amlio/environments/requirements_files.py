"""Reads the requirements files and constraints files that a run of pip names."""

import posixpath
from collections.abc import Callable, Iterator

from amlio.diagnostics import Span
from amlio.environments.excerpts import Excerpt, line_spans
from amlio.environments.files import inside
from amlio.environments.pip_lines import add_pip_line
from amlio.environments.requirements import Installs
from amlio.syntax.text import Text

_MOST_LINES = 50_000  # A lock file with hashes has a few thousand.


def include_named_files(
    installs: Installs,
    first_option: int,
    folder: str,
    read: Callable[[str], Text | None],
    open_files: tuple[str, ...] = (),
) -> list[str]:
    """Replaces each `-r` and `-c`, from `first_option` on, by what its file holds.

    An option stays if `read` has no text for its path. Returns the names of the `-r` files read.
    """
    names = []
    options = installs.pip_options[first_option:]
    del installs.pip_options[first_option:]
    for option in options:
        path = inside(folder, option.value)
        is_file = option.name in ("--requirement", "--constraint") and path not in open_files
        text = read(path) if is_file else None
        if text is None:
            installs.pip_options.append(option)
            continue
        first_requirement, first_inner = len(installs.pip), len(installs.pip_options)
        _add_file(installs, text)
        if option.name == "--constraint":
            installs.constraints += installs.pip[first_requirement:]
            del installs.pip[first_requirement:]
        else:
            names.append(text.name)
        names += include_named_files(
            installs, first_inner, posixpath.dirname(path), read, (*open_files, path)
        )
    return names


def _add_file(installs: Installs, text: Text) -> None:
    if text.content.count("\n") > _MOST_LINES:
        installs.is_complete = False
        return
    for line in _logical_lines(text):
        requirement = line.content.partition(" #")[0].strip()
        if requirement and not installs.is_full():
            start = line.content.find(requirement)
            add_pip_line(installs, line.content, line.mark(start, start + len(requirement)))


def _logical_lines(text: Text) -> Iterator[Excerpt]:
    spans: list[Span] = []
    for start, end in line_spans(text):
        line = text.content[start:end]
        is_comment = line.lstrip().startswith("#")
        if line.endswith("\\") and not is_comment:
            spans.append((start, end - 1))
            continue
        if not is_comment:
            spans.append((start, end))
        if spans:
            yield Excerpt(text, spans)
        spans = []
    if spans:
        yield Excerpt(text, spans)
