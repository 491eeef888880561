"""Draws the segmentations of a COCO image as one mask."""

import warnings
from typing import Any

import numpy as np
from pycocotools import mask as masks

from amlio.datasets.values.encoded import Array


def draw_mask(height: int, width: int, annotations: list[Any]) -> Array:
    """Where objects overlap, the smaller is on top."""
    numbers = np.zeros((height, width), np.min_scalar_type(len(annotations)))
    shapes = {}
    for number, annotation in enumerate(annotations, 1):
        if runs := _runs(annotation.get("segmentation"), height, width):
            shapes[number] = runs
    largest_first = sorted(shapes, key=lambda number: -int(masks.area(shapes[number])))
    for number in largest_first:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", DeprecationWarning)
            numbers[masks.decode(shapes[number]) > 0] = number
    return numbers


def area_of(segmentation: Any, height: int, width: int) -> int:
    runs = _runs(segmentation, height, width)
    return int(masks.area(runs)) if runs else 0


def _runs(segmentation: Any, height: int, width: int) -> Any:
    if not isinstance(segmentation, dict):
        polygons = [list(map(float, each)) for each in segmentation or () if len(each) >= 6]
        return masks.merge(masks.frPyObjects(polygons, height, width)) if polygons else None
    if segmentation["size"] != [height, width]:
        raise ValueError("a segmentation has another size than its image")
    if isinstance(segmentation["counts"], list):
        return masks.frPyObjects(segmentation, height, width)
    return segmentation
