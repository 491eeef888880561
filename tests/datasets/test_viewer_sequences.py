"""Sequences of images, sample rates and tokens, in a real browser."""

import numpy as np
import psutil
import pytest
import requests
from playwright.sync_api import expect

from amlio import datasets
from tests.support import browser as support
from tests.support.browser import expect_pictures, open_sample, pixels_of, value_of
from tests.support.media import image, sound

browser, show = support.browser, support.show


def stored(columns, *rows):
    dataset = datasets.create("ds", columns)
    dataset.extend(rows)
    return dataset.commit("Fill")


def test_a_sequence_is_stepped_through(show):
    greys = [np.full((40 + n, 60), 20 * n, np.uint8) for n in range(10)]
    stored({"shots": "images"}, {"shots": greys}, {"shots": greys[:1]}, {"shots": []})
    page = show("ds")
    expect(page.locator(".sequence")).to_have_text(["10 images", "1 image", "No images"])
    open_sample(page)
    dialog = page.locator("dialog")

    def expect_image(number):
        expect(dialog.locator(".steps .place")).to_have_text(f"{number + 1} of 10")
        expect_pictures(dialog, 1)
        shown = pixels_of(dialog.locator("img"))
        assert list(shown[len(shown) // 2, shown.shape[1] // 2]) == [20 * number] * 3

    dialog.get_by_label("Image after").click()
    for key in "..,":
        page.keyboard.press(key)
    expect_image(2)
    dialog.get_by_role("slider").fill("8")
    for key in ("ArrowRight", "ArrowRight", "."):
        dialog.get_by_role("slider").press(key)
    expect_image(9)
    expect(page.locator("#place")).to_contain_text("1 of 3")


def test_rates_and_tokens_are_shown(show):
    columns = {"audio": "audio", "ids": "tokens"}
    stored(columns, {"audio": sound(rate=22050)}, {"ids": range(10_000, 15_000)}, {"ids": [7]})
    page = show("ds")
    expect(page.locator(".player")).to_have_text("22,050 Hz")
    start = "ids: 5,000 tokens: [10000, 10001, 10002, 10003, 10004, 10005, …"
    expect(page.locator(".line", has_text="ids")).to_have_text([start, "ids: 1 token: [7]"])
    open_sample(page, 1)
    expect(value_of(page, "ids")).to_contain_text("14998, 14999]")


@pytest.mark.skipif(not psutil.LINUX, reason="it counts the bytes that a process reads")
def test_one_image_or_a_rate_is_read_without_the_rest_of_its_file():
    shots = [image(format="BMP", shape=(200, 200, 3))] * 100
    at = stored({"shots": "images", "audio": "audio"}, {"shots": shots, "audio": sound(600)})
    with support.viewer_on_a_thread("ds") as address:
        for path in ("picture?column=shots&frame=70&side=64", "api/rate?column=audio"):
            for _ in range(2):  # The first time, modules are read too.
                before = psutil.Process().io_counters().read_chars
                assert requests.get(f"{address}{path}&at={at}&position=0").ok
            assert 0 < psutil.Process().io_counters().read_chars - before < 1_000_000
