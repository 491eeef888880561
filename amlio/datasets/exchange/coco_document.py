"""A COCO file's images, categories and annotations, checked against each other."""

import hashlib
import json
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from amlio.datasets.errors import DatasetError
from amlio.datasets.exchange.notes import Notes
from amlio.diagnostics import shown

IN_COLUMNS = ("image_id", "bbox", "category_id", "segmentation")
"""The fields of an annotation that the column `annotations` leaves to others."""
NOT_COCO = (ValueError, KeyError, TypeError, AttributeError, IndexError)


class Document:
    """A parsed COCO file. Reading raises one of NOT_COCO if the file is not COCO."""

    def __init__(self, path: Path, notes: Notes) -> None:
        self._path, self._notes = path, notes
        text = path.read_bytes()
        self.digest = hashlib.sha256(text).hexdigest()[:16]
        content = json.loads(text, object_pairs_hook=_without_repeated_keys)
        if not isinstance(content, dict):
            raise ValueError("it is not an object with `images`")
        self.images = self._images(content["images"])
        """By `id_text`, as are `categories` and `by_image`."""
        self.categories = self._categories(content.get("categories") or [])
        """The names, in the order of the file's list, which numbers the classes."""
        self.annotations: list[Any] = content.get("annotations") or []
        self.by_image = self._by_image()
        listed = [key for key in ("images", "annotations") if content.get(key)]
        self.header: dict[str, Any] = content | {key: [] for key in listed}
        """All else, with those two keys in their places."""

    def _images(self, listed: list[Any]) -> dict[str, Any]:
        images: dict[str, Any] = {}
        for image in listed:
            key = id_text(image["id"])
            if images.get(key, image) != image:
                names = f"{shown(images[key]['file_name'])} and {shown(image['file_name'])}"
                message = f"{shown(self._path)} gives the id {shown(key)} to two images, {names}"
                raise DatasetError(message, "give each its own id, in its annotations too")
            if key in images:
                self._notes.add("imported once the images that are listed twice", key)
            images[key] = image
        return images

    def _categories(self, listed: list[Any]) -> dict[str, str]:
        names: dict[str, str] = {}
        for category in listed:
            key = id_text(category["id"])
            if category["name"] is None:
                raise ValueError(f"the category {shown(key)} has no name")
            name = str(category["name"])
            if names.setdefault(key, name) != name:
                both = f"{shown(names[key])} and {shown(name)}"
                message = f"{shown(self._path)} gives the id {shown(key)} to two categories, {both}"
                raise DatasetError(message, "give each its own id, in its annotations too")
        return names

    def _by_image(self) -> dict[str, list[Any]]:
        by_image: dict[str, list[Any]] = {key: [] for key in self.images}
        for annotation in self.annotations:
            key = id_text(annotation["image_id"])
            if key not in by_image:
                message = (
                    f"{shown(self._path)} annotates the image {shown(key)}, which it does not list"
                )
                raise DatasetError(message, "list the image, or remove its annotations")
            by_image[key].append(annotation)
        ids = Counter(id_text(a["id"]) for a in self.annotations if a.get("id") is not None)
        repeated = (key for key, times in ids.items() if times > 1)
        self._notes.add("kept all the annotations that share these ids", *repeated)
        return by_image


def id_text(value: Any) -> str:
    """An id as text, for comparing. Tools write one id as 1, 1.0 or "1", even within a file."""
    if value is None:
        raise ValueError("an id is null")
    return str(plain_id(value))


def plain_id(value: Any) -> Any:
    return int(value) if isinstance(value, float) and value.is_integer() else value


def largest_id(entries: Iterable[dict[str, Any]]) -> int:
    """The largest of the entries' ids that spell whole numbers, or 0 if there is none."""
    texts = (str(plain_id(entry.get("id"))) for entry in entries)
    return max((int(text) for text in texts if text.isdecimal()), default=0)


def has_box(annotation: Any) -> bool:
    return bool(annotation.get("bbox"))


def box_of(annotation: Any) -> list[Any]:
    """The annotation's box as numbers. Converters from XML write them as text."""
    box = annotation["bbox"]
    if not isinstance(box, list):
        raise ValueError(f"the bbox {shown(box)} is not a list")
    return [float(number) if isinstance(number, str) else number for number in box]


def images_folder(annotations: Path) -> Path:
    """Where an export puts the images, and so where an import looks first."""
    return annotations.with_name(f"{annotations.stem}_images")


def _without_repeated_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """Builds a JSON object, and refuses a key that has two different values.

    Files joined by hand may have two lists of `annotations`, and `json` would keep only the last.
    """
    found = dict(pairs)
    if len(found) < len(pairs):
        for key, value in pairs:
            if value is not found[key] and value != found[key]:
                raise ValueError(f"an object has the key {shown(key)} twice")
    return found
