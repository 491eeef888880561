"""Boxes and masks in the viewer, judged by the pixels on the screen."""

import io

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

from amlio import datasets
from amlio.datasets.values.columns import parse_column
from amlio.datasets.viewer.pairing import overlay_sets
from tests.support import browser as support
from tests.support.browser import expect_pictures, expect_total, open_sample, pixels_of, run

browser, show = support.browser, support.show
BLACK = np.zeros((100, 100, 3), np.uint8)
RED, GREEN, BLUE = range(3)


def png(pixels):
    Image.fromarray(pixels).save(file := io.BytesIO(), "PNG")
    return file.getvalue()


def extent(picture, channel):
    """Left, top, right and bottom of what has that hue, in hundredths of a black square image."""
    pixels = pixels_of(picture)
    rows, columns = np.nonzero(pixels.max(axis=2) < 10)
    pixels = pixels[rows.min() : rows.max() + 1, columns.min() : columns.max() + 1]
    others = np.delete(pixels, channel, axis=2).max(axis=2)
    rows, columns = np.nonzero(pixels[:, :, channel] > others + 30)
    if not len(rows):
        return None
    return [
        100 * each / len(pixels) for each in (columns.min(), rows.min(), columns.max(), rows.max())
    ]


def near(*edges):
    return pytest.approx(edges, abs=4)


def test_truth_and_predictions_each_have_their_own_names_style_and_switch(show):
    columns = {"pred_labels": "labels", "gt_boxes": "boxes", "pred_boxes": "boxes"}
    ds = datasets.create("ds", {"image": "image", **columns, "gt_labels": "labels"})
    truth = {"gt_boxes": [[10, 20, 30, 30]], "gt_labels": ["cat"]}
    ds.append(image=BLACK, **truth, pred_boxes=[[50, 40, 30, 30]], pred_labels=["dog"])
    ds.append(image=BLACK, pred_boxes=[[10, 20, 30, 30]], pred_labels=["cat"])
    ds.commit("Two")
    page = show("ds")
    expect(page.locator("#legend .set")).to_have_text(
        ["gt_boxesnamed by gt_labels", "pred_boxesnamed by pred_labels"]
    )
    both, without_truth = page.locator(".tile").all()
    expect(both.locator("[data-set=gt_boxes] text")).to_have_text(["cat"])
    expect(both.locator("[data-set=pred_boxes] text")).to_have_text(["dog"])
    expect(without_truth.locator(".caption")).to_contain_text("gt_labels: \N{EN DASH}")
    expect(without_truth.locator(".caption")).to_contain_text("pred_labels: cat")

    def styles(shapes, name):
        return shapes.evaluate_all("(all, name) => all.map(e => getComputedStyle(e)[name])", name)

    outlines = page.locator(".tile rect")
    solid, dashed = styles(page.locator("#legend line"), "strokeDasharray")
    assert solid != dashed
    assert styles(outlines, "strokeDasharray") == [solid, dashed, dashed]
    (cat,) = set(styles(page.locator(".class", has_text="cat"), "borderLeftColor"))
    (dog,) = styles(page.locator(".class", has_text="dog"), "borderLeftColor")
    assert cat != dog
    assert styles(outlines, "stroke") == [cat, dog, cat]

    page.locator("#legend").get_by_label("pred_boxes").uncheck()
    expect(page.locator(".tile text:visible")).to_have_text(["cat"])
    page.reload()
    expect(both.locator("rect:visible")).to_have_count(1)
    expect(without_truth.locator("rect")).to_be_hidden()
    run(page, "SELECT gt_boxes[:, 2] AS widths FROM dataset")
    expect(page.locator(".line")).to_have_text(["widths: [30.0]", "widths: \N{EN DASH}"])


def test_masks_are_drawn_in_every_usual_layout_or_explained(show):
    numbers = np.zeros((100, 100), np.uint8)
    numbers[20:50, 60:90] = 1
    painted = np.dstack([numbers * 200, numbers * 0, numbers * 0])
    layouts = {
        "RGB PNG": png(painted),
        "RGBA PNG": png(np.dstack([painted, numbers * 255])),
        "small numbers in an RGB PNG": png(np.dstack([numbers] * 3)),
        "one channel": numbers[:, :, None],
        "layers": np.stack([numbers, numbers * 0]) > 0,
        "half the size": numbers[::2, ::2],
    }
    ds = datasets.create("ds", {"path": "text", "image": "image", "mask": "mask"})
    ds.extend({"path": name, "image": BLACK, "mask": mask} for name, mask in layouts.items())
    ds.append(path="too low", image=BLACK, mask=numbers[:40])
    ds.commit("Masks")
    page = show("ds")
    expect(page.locator(".tile").last).to_contain_text(
        "mask is not drawn: the mask is 40 by 100, and the image 100 by 100"
    )
    expect_pictures(page, 2 * len(layouts) + 1)
    for name, picture in zip(layouts, page.locator(".picture").all(), strict=False):
        assert extent(picture, RED) == near(60, 20, 90, 50), name


def test_overlays_fit_a_linked_image_and_follow_its_crops(show):
    Image.new("RGB", (400, 400)).save("linked.png")
    mask = np.zeros((100, 100), np.uint8)
    mask[60:70, 10:20] = 3
    green = datasets.Column("labels", classes=["unused", "."])
    columns = {"image": "link:image", "boxes": "boxes", "labels": green, "mask": "mask"}
    ds = datasets.create("ds", columns)
    ds.append(image="linked.png", boxes=[[80, 240, 80, 120]], labels=["."], mask=mask)
    ds.commit("One")
    page = show("ds")
    picture = page.locator(".picture")
    expect_pictures(page, 2)
    assert extent(picture, GREEN) == near(20, 58, 40, 90)
    assert extent(picture, BLUE) == near(10, 60, 20, 70)

    run(page, "SELECT image[200:, 199::-1] AS flipped, boxes, labels, mask FROM dataset")
    expect(page.get_by_alt_text("flipped")).to_be_visible()
    expect_pictures(page, 2)
    assert extent(picture, GREEN) == near(20, 18, 60, 80)
    assert extent(picture, BLUE) == near(60, 20, 80, 40)


def test_a_mask_of_numbered_objects_takes_their_classes_colours_at_any_scale(show):
    mask = np.zeros((50, 50), np.uint8)
    mask[30:40, 30:40] = 1
    blue = datasets.Column("labels", classes=["a", "b", "c"])
    ds = datasets.create("ds", {"image": "image", "boxes": "boxes", "labels": blue, "mask": "mask"})
    ds.append(image=BLACK, boxes=[[60, 60, 20, 20]], labels=["c"], mask=mask)
    ds.commit("One")
    page = show("ds")
    page.locator("#legend").get_by_label("boxes").uncheck()
    expect_pictures(page, 2)
    assert extent(page.locator(".picture"), BLUE) == near(60, 60, 80, 80)


def test_changes_show_the_old_picture_and_boxes_beside_the_new(show):
    def with_square(channel):
        pixels = BLACK.copy()
        pixels[30:70, 30:70, channel] = 255
        return pixels

    ds = datasets.create("ds", {"image": "image", "boxes": "boxes"})
    ds.extend([{"image": with_square(RED)}, {"image": BLACK, "boxes": [[10, 10, 20, 20]]}])
    ds.commit("Two")
    ds.tag("v1")
    ds.update(0, image=with_square(BLUE))
    ds.update(1, boxes=[[60, 50, 20, 20]])
    ds.commit("Edit")
    page = show("ds")
    page.locator("#since").select_option(label="v1")
    expect(page.locator(".tile .when")).to_have_text(["before", "after"] * 2)
    expect_pictures(page, 4)
    before, after = page.locator(".tile").first.locator(".picture").all()
    assert extent(before, RED) == near(30, 30, 70, 70)
    assert extent(after, BLUE) == near(30, 30, 70, 70)

    open_sample(page, 1)
    expect(page.locator("figcaption")).to_have_text(["image, before", "image, after"])
    expect(page.locator("dd.compared")).to_have_text(
        "before[[10, 10, 20, 20]]after[[60, 50, 20, 20]]"
    )
    expect_pictures(page, 6)
    before, after = page.locator("dialog .picture").all()
    assert extent(before, RED) == near(10, 10, 30, 30)
    assert extent(after, RED) == near(60, 50, 80, 70)


def test_labels_that_might_be_wrong_are_left_off_until_the_user_pairs_them(show):
    columns = {"image": "image", "found": "boxes", "tags": "labels", "guesses": "labels"}
    ds = datasets.create("ds", columns)
    ds.append(image=BLACK, found=[[10, 20, 30, 30]], tags=["day", "rain"], guesses=["owl"])
    ds.commit("One")
    page = show("ds")
    expect_total(page, "1 sample")
    expect(page.locator("rect")).to_be_visible()
    expect(page.locator("svg text")).to_have_count(0)
    page.get_by_label("Named by").select_option("tags")
    expect(page.locator(".notes")).to_contain_text("it has 1, and tags has 2")
    page.get_by_label("Named by").select_option("guesses")
    expect(page.locator("svg text")).to_have_text("owl")


@pytest.mark.parametrize(
    ("boxes", "labels", "pairs"),
    [
        ("boxes pred_boxes", "pred_labels labels", ["labels", "pred_labels"]),
        ("bboxGT bboxPred", "classesPred classesGT", ["classesGT", "classesPred"]),
        ("boxes_1 boxes_2", "labels_2 labels_1", ["labels_1", "labels_2"]),
        ("objects", "labels", ["labels"]),
        ("pred_boxes", "labels", [None]),
        ("gt_boxes pred_boxes", "pred_labels", [None, "pred_labels"]),
    ],
)
def test_boxes_find_their_labels_by_name(boxes, labels, pairs):
    types = dict.fromkeys(boxes.split(), "boxes") | dict.fromkeys(labels.split(), "labels")
    columns = {name: parse_column(kind) for name, kind in types.items()}
    assert [each.labels for each in overlay_sets(columns, columns, [])] == pairs


def test_the_truth_has_the_first_style_whatever_the_order_of_columns():
    columns = dict.fromkeys(["pred_boxes", "gt_boxes"], parse_column("boxes"))
    assert [each.style for each in overlay_sets(columns, columns, [])] == [1, 0]


def test_boxes_never_move_to_another_image_when_a_query_leaves_theirs_out():
    types = {"left": "image", "right": "image", "right_boxes": "boxes"}
    stored = {name: parse_column(kind) for name, kind in types.items()}
    assert overlay_sets(stored, stored, ["left", "right"])[0].image == "right"
    shown = {name: stored[name] for name in ("left", "right_boxes")}
    assert overlay_sets(shown, stored, ["left"])[0].image is None
