"""The ids of a COCO export: the source's where they can be kept, and otherwise new ones."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from amlio.datasets.exchange.coco_document import id_text, largest_id


class Owner(NamedTuple):
    """An annotation of a source file."""

    document: str
    """The file's digest."""
    position: int


class Ids:
    """Hands out the ids of images, or of annotations. New ids start above `last`."""

    def __init__(self, last: int) -> None:
        self._last = last
        self._as_text = False  # pycocotools sorts ids, so text and numbers must not be mixed.
        self._owners: dict[str, set[Owner] | None] = {}
        """Each id that is taken, with the source's annotations that have it, if any."""

    def new(self) -> int | str:
        self._last += 1
        while str(self._last) in self._owners:
            self._last += 1
        self._owners[str(self._last)] = None
        return str(self._last) if self._as_text else self._last

    def claim(self, wanted: Any, owner: Owner | None = None) -> bool:
        """Takes the id, and returns whether it was free.

        Annotations that share an id in one source file may share it in the export too.
        """
        key = id_text(wanted)
        self._as_text = self._as_text or isinstance(wanted, str)
        if key not in self._owners:
            self._owners[key] = {owner} if owner else None
            return True
        earlier = self._owners[key]
        if not owner or not earlier or owner in earlier or owner.document != min(earlier).document:
            return False
        earlier.add(owner)
        return True


class Categories:
    def __init__(self, listed: Iterable[dict[str, Any]]) -> None:
        self.listed = list(listed)
        self._names = {id_text(each["id"]): str(each["name"]) for each in self.listed}
        self._ids = {str(each["name"]): each["id"] for each in reversed(self.listed)}

    def id_for(self, label: str, written: Any = None) -> Any:
        """The id of a label's category, which is added if it is new.

        Several categories may have one name, so the id that was `written` takes priority.
        """
        if written is not None and self._names.get(id_text(written)) == label:
            return written
        if label not in self._ids:
            number = largest_id(self.listed) + 1
            as_text = bool(self.listed) and isinstance(self.listed[0]["id"], str)
            self._ids[label] = str(number) if as_text else number
            self.listed.append({"id": self._ids[label], "name": label})
        return self._ids[label]
