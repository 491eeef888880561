"""The viewer, in a real browser."""

import io
from pathlib import Path

import numpy as np
import psutil
import pytest
import requests
from PIL import Image
from playwright.sync_api import expect

from amlio import datasets
from tests.support import browser as support
from tests.support.browser import (
    LOADED,
    expect_pictures,
    expect_total,
    open_sample,
    run,
    value_of,
    viewer,
    wait_for,
)
from tests.support.media import class_folders, film, image, numbered, sound

browser, show = support.browser, support.show


def test_classes_queries_and_details(packed, show):
    page = show("ds")
    expect(page.locator(".class")).to_have_text(["cat10", "dog10", "owl10"])
    page.locator(".class", has_text="dog").click()
    expect(page.locator(".caption div:first-child")).to_have_text(["dog"] * 10)
    run(page, "SELECT id, image[:5, :3] AS crop FROM dataset LIMIT 2")
    wait_for(page, "[...document.images].map((each) => each.naturalWidth).join() == '3,3'")
    run(page, "SELECT * FORM dataset")
    expect(page.get_by_role("alert")).to_contain_text("did you mean FROM?")
    run(page, "")
    expect(page.get_by_role("status")).to_have_text("30 samples")
    page.locator(".caption").first.click()
    expect(page.locator("dialog")).to_contain_text(packed[0]["path"])


def test_boxes_and_masks_are_drawn_where_they_belong(show):
    ds = datasets.create(
        "ds", {"image": "image", "boxes": "boxes", "labels": "labels", "mask": "mask"}
    )
    mask = np.zeros((300, 600), np.uint8)
    mask[:, 300:] = 3
    ds.append(
        image=np.zeros((300, 600, 3), np.uint8),
        boxes=[[60, 90, 120, 150]],
        labels=["owl"],
        mask=mask,
    )
    ds.commit("One")
    page = show("ds")
    wait_for(page, LOADED)

    def drawn():
        pixels = np.asarray(Image.open(io.BytesIO(page.locator(".picture").screenshot())), int)
        rows = np.flatnonzero(pixels[:, 3, :3].sum(axis=1) < 30)
        return pixels[rows[0] : rows[-1] + 1, :, :3]

    picture = drawn()
    height, width, _ = picture.shape
    red = np.flatnonzero(picture[int(height * 0.6), :, 0] > 120) / width
    assert (red.min(), red.max()) == pytest.approx((0.1, 0.3), abs=0.02)
    assert (
        picture[height // 2, int(width * 0.45), 2]
        < 20
        < 80
        < picture[height // 2, int(width * 0.55), 2]
    )
    expect(page.locator("svg text")).to_have_text("owl")
    page.get_by_label("Boxes and masks").uncheck()
    assert drawn()[3:-3, 3:-3].max() < 20


def test_audio_and_video_play_and_seek(show):
    ds = datasets.create("ds", {"audio": "audio", "video": "video"})
    ds.extend([{"audio": sound(600)}, {"video": film(50)}])
    ds.commit("Two")
    page = show("ds")
    for tag, at in (("audio", 550), ("video", 4)):
        player = f"document.querySelector('{tag}')"
        wait_for(page, f"{player}.duration > {at}")
        page.evaluate(f"{player}.muted = true; {player}.currentTime = {at}; {player}.play()")
        wait_for(page, f"{player}.currentTime > {at + 0.2} && !{player}.error")
    address, whole = page.locator("audio").evaluate("each => each.src"), ds[0].raw("audio")
    for asked, part in (("5000000-5000009", whole[5_000_000:5_000_010]), ("-7", whole[-7:])):
        assert requests.get(address, headers={"Range": f"bytes={asked}"}).content == part
    assert requests.get(address, headers={"Range": "bytes=99999999-"}).status_code == 416


def test_versions_and_their_differences(packed, show):
    packed.tag("v1")
    was = packed[3]["label"]
    packed.update(3, label="elk")
    packed.delete(4, 5)
    packed.append(path="new.jpg", image=image(), label="cat")
    packed.commit("Edit")
    page = show("ds")
    expect(page.get_by_role("status")).to_have_text("29 samples")
    page.locator("#since").select_option(label="v1")
    expect(page.locator(".tile .status")).to_have_text(["changed", "added", "removed", "removed"])
    expect(page.locator(".caption").first).to_contain_text(f"{was} → elk")
    wait_for(page, "[...document.images].filter((each) => each.naturalWidth).length == 4")
    page.locator("#since").select_option(label="nothing")
    page.locator("#at").select_option(label="v1")
    expect(page.get_by_role("status")).to_have_text("30 samples")


def test_only_what_is_on_screen_is_loaded_even_at_the_far_end(show):
    numbered(500)
    page = show("numbers.ds")
    run(page, "SELECT range AS id FROM range(3000000)")
    expect(page.get_by_role("status")).to_have_text("3,000,000 samples")
    page.locator("#grid").evaluate("grid => grid.scrollTo(0, grid.scrollHeight)")
    expect(page.locator(".caption", has_text="2999999")).to_be_in_viewport()
    counts = [int(url.rpartition("count=")[2]) for url in page.asked if "count=" in url]
    assert page.locator(".tile").count() <= 25 and sum(counts) <= 75


def test_users_text_stays_text_and_damage_is_shown(show):
    hostile = "<img src=x onerror='document.title=1'>\"' OR 1=1 --"
    ds = datasets.create(
        "ds", {"path": "text", "image": "image", "label": "label", hostile: "text"}
    )
    ds.extend(
        [{"path": hostile, "image": image(), "label": hostile, hostile: hostile}, {"label": "b"}]
    )
    ds.commit(hostile)
    next(Path("ds/chunks").iterdir()).unlink()
    page = show("ds")
    page.locator(".class", has_text="<img").click()
    expect(page.get_by_role("status")).to_have_text("1 sample")
    expect(page.locator(".failed")).to_contain_text("is missing")
    page.locator(".caption").click()
    expect(page.locator("dd").last).to_have_text(hostile)
    assert page.title() == "ds · amlio" and not page.locator("[onerror]").count()


def test_a_dataset_in_azure_is_shown_and_its_sas_never_reaches_the_page(show, azurite, container):
    location = f"{container}/a/pets.ds?{azurite.sas('main')}"
    ds = datasets.pack(class_folders(each=2), location)
    ds.tag("v1")
    page = show(f"{container}/a/pets.ds?{azurite.sas('main', permission='rl')}")
    expect(page.locator("#name")).to_have_text("pets.ds")
    expect_pictures(page, 6)
    ds.add_column("notes", "file")
    ds.update(0, image=image(shape=(30, 40, 3)), notes=b"Taken again")
    ds.commit("Replace an image")
    page.locator("#since").select_option(label="v1")
    run(page, "WHERE SHAPE(image)[0] = 30")
    expect_total(page, "1 sample")
    open_sample(page)
    expect(value_of(page, "notes")).to_contain_text("Taken again")
    expect_pictures(page.get_by_role("dialog"), 2)
    widths = page.locator("dialog img").evaluate_all("all => all.map((each) => each.naturalWidth)")
    assert widths == [16, 40]
    versions = requests.get(page.url.partition("#")[0] + "api/versions").text
    assert "pets.ds" in versions and "sig=" not in versions + page.content()


def test_the_released_requests_get_the_released_fields(packed):
    was = packed.head
    packed.update(0, label="elk")
    packed.commit("Relabel")
    with support.viewer_on_a_thread("ds") as url:

        def ask(path, **fields):
            return requests.get(url + path, {"at": packed.head, "since": was, **fields})

        versions, summary = ask("api/versions").json(), ask("api/summary").json()
        (sample,) = ask("api/samples", position=0, count=5).json()
        picture = ask("picture", position=0, column="image", side=8)
    assert {"dataset", "at", "branches", "tags", "commits", "colours"} <= versions.keys()
    assert summary["changes"] == {"changed": 1, "added": 0, "removed": 0}
    assert summary["classes"][0]["counts"] == [["elk", 1]]
    assert (sample["status"], list(sample["before"])) == ("changed", ["label"])
    assert sample["values"]["image"].keys() == {"format", "shape", "bytes"}
    assert Image.open(io.BytesIO(picture.content)).size == (8, 6)


def test_it_answers_only_its_own_page_on_loopback(packed):
    with viewer("ds") as url:
        listening = [
            c
            for p in psutil.Process().children()
            for c in p.net_connections()
            if c.status == "LISTEN"
        ]
        assert [c.laddr.ip for c in listening if f":{c.laddr.port}/" in url] == ["127.0.0.1"]
        for headers in ({"Host": "rebound.example"}, {"Sec-Fetch-Site": "cross-site"}):
            assert requests.get(f"{url}api/versions", headers=headers).status_code == 403
        for path in (
            "%2e%2e/server.py",
            "api/summary?at=../x",
            f"picture?at={packed.head}&position=-1",
        ):
            assert requests.get(url + path).status_code in (400, 404)
