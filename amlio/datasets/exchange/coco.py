"""Imports COCO annotations with their images."""

import json
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from amlio.datasets.errors import DatasetError, reason
from amlio.datasets.exchange.coco_masks import draw_mask
from amlio.datasets.exchange.sources import Source
from amlio.datasets.stores import Location
from amlio.datasets.values.columns import Column, Columns
from amlio.diagnostics import shown

_IN_COLUMNS = ("image_id", "bbox", "category_id", "segmentation")


def read(source: str, declared: Columns, images: Location | None = None) -> Source:
    path = Path(source)
    try:
        document = json.loads(path.read_bytes())
        names = {each["id"]: _name(each) for each in document.get("categories", [])}
        listed = {each["id"]: each for each in document["images"]}
        by_image = defaultdict(list)
        for annotation in document.get("annotations", []):
            by_image[annotation["image_id"]].append(annotation)
        folder = Path(images) if images else _find_images(path, document["images"])
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise _malformed(shown(path), error) from None
    for stray in by_image.keys() - listed.keys():
        message = f"{shown(path)} annotates the image {shown(stray)}, which it does not list"
        raise DatasetError(message, "list the image, or remove its annotations")
    has_masks = any(each.get("segmentation") for found in by_image.values() for each in found)
    columns = {
        "id": Column("int" if all(isinstance(key, int) for key in listed) else "text"),
        "path": Column("text"),
        "image": Column("image"),
        "boxes": Column("boxes"),
        "labels": Column("labels", classes=tuple(dict.fromkeys(names.values()))),
        **({"mask": Column("mask")} if has_masks else {}),
        "annotations": Column("json"),
    }

    def rows() -> Iterator[tuple[str, dict[str, Any]]]:
        for key, image in listed.items():
            place = f"{path}, image {shown(key)}"
            try:
                row = _row(image, by_image[key], names, has_masks)
            except (ValueError, KeyError, TypeError, IndexError) as error:
                raise _malformed(place, error) from None
            yield place, row | {"id": key, "image": folder / row["path"]}

    return Source({name: declared.get(name, column) for name, column in columns.items()}, rows())


def _name(category: Any) -> str:
    if category["name"] is None:
        raise ValueError(f"the category {shown(category['id'])} has no name")
    return str(category["name"])


def _row(
    image: Any, annotations: list[Any], names: dict[Any, str], has_masks: bool
) -> dict[str, Any]:
    """Boxes, labels, the mask's numbers (from 1) and `annotations` are in one order."""
    boxed = [each for each in annotations if each.get("bbox")]
    ordered = boxed + [each for each in annotations if not each.get("bbox")]
    for each in (
        each for each in ordered if "category_id" in each and each["category_id"] not in names
    ):
        raise ValueError(f"the category {shown(each['category_id'])} is not listed")
    row: dict[str, Any] = {
        "path": str(image["file_name"]).replace("\\", "/"),
        "boxes": [each["bbox"] for each in boxed],
        "labels": [names[each["category_id"]] for each in ordered if "category_id" in each],
        "annotations": [{k: v for k, v in a.items() if k not in _IN_COLUMNS} for a in ordered],
    }
    if has_masks:  # Some tools write a size as 480.0 or "480".
        row["mask"] = draw_mask(int(image["height"]), int(image["width"]), ordered)
    return row


def _find_images(annotations: Path, images: list[Any]) -> Path:
    """Beside the annotations, or as COCO's own download has them."""
    here, split = annotations.absolute().parent, annotations.stem.rpartition("_")[2]
    first = str(images[0]["file_name"]).replace("\\", "/") if images else ""
    for folder in (
        base / name
        for base in (here, here.parent)
        for name in ("", "images", split, f"images/{split}")
    ):
        if (folder / first).exists():
            return folder
    raise DatasetError(f"cannot find the image {shown(first)}", "name its folder with --images")


def _malformed(place: str, error: Exception) -> DatasetError:
    said = f"the key {error} is missing" if isinstance(error, KeyError) else reason(error)
    return DatasetError(f"{place} is not valid COCO: {said}", "correct the file")
