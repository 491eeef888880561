"""Long, odd and unplayable values in the viewer."""

import io
import json
from pathlib import Path

import av
import numpy as np
from playwright.sync_api import expect

from amlio import datasets
from tests.support import browser as support
from tests.support.browser import expect_pictures, expect_total, open_sample, run, value_of
from tests.support.cli import write
from tests.support.media import image, numbered, pixels

browser, show = support.browser, support.show
LEFT_EDGE_OF_WORD = """(parent, word) => {
  const walker = document.createTreeWalker(parent, NodeFilter.SHOW_TEXT);
  while (!walker.nextNode().data.includes(word));
  const range = new Range(), start = walker.currentNode.data.indexOf(word);
  range.setStart(walker.currentNode, start);
  range.setEnd(walker.currentNode, start + word.length);
  return range.getBoundingClientRect().left;
}"""


def from_left_to_right(locator, *words):
    return sorted(words, key=lambda word: locator.evaluate(LEFT_EDGE_OF_WORD, word))


def test_a_sample_shows_all_its_text_numbers_and_images_by_name(show):
    cameras = {f"camera {n}": image(n) for n in range(6)}
    essay, book = "word " * 999 + "done.", "".join(f"line {n} é\n" for n in range(9000))
    matrix, depth = np.arange(12).reshape(3, 4) / 4, np.arange(400).reshape(20, 20)
    columns = {"essay": "text", "book": "file", "matrix": "array", "depth": "array"}
    ds = datasets.create("ds", dict.fromkeys(cameras, "image") | columns)
    ds.append(**cameras, essay=essay, book=book.encode(), matrix=matrix, depth=depth)
    ds.commit("One")
    page = show("ds")
    open_sample(page)
    expect(page.locator("figcaption")).to_have_text([*cameras, "depth"])
    expect_pictures(page.get_by_role("dialog"), 7)
    expect(value_of(page, "essay")).to_contain_text(essay)
    for name, array in (("matrix", matrix), ("depth", depth)):
        assert json.loads(value_of(page, name).locator(".contents").inner_text()) == array.tolist()
    more = value_of(page, "book").get_by_text("Show more")
    more.click()
    expect(more).to_be_hidden()
    assert value_of(page, "book").locator(".contents").text_content() == book


def test_packed_files_are_previewed_if_they_are_text(show):
    write("notes/story.txt", "Once upon a time\n<b>the end</b>")
    write("notes/wide.txt", "naïve".encode("utf-16"))
    write("notes/legacy.txt", "café au lait".encode("cp1252"))
    write("notes/weights.bin", bytes(range(100)))
    datasets.pack("notes", "ds")
    page = show("ds")
    story, wide, weights = (page.locator(".tile", has_text=n) for n in ("story", "wide", "weights"))
    expect(story).to_contain_text("file: Once upon a time <b>the end</b>")
    expect(wide).to_contain_text("file: naïve")
    page.locator(".tile", has_text="legacy").locator(".caption").click()
    expect(value_of(page, "file")).to_contain_text("shown as \ufffd:caf\ufffd au lait")
    page.keyboard.press("Escape")
    expect(weights).to_contain_text("file: 100 bytes")
    weights.locator(".caption").click()
    expect(value_of(page, "file")).to_contain_text("not text. Its first bytes:00 01 02")


def test_odd_numbers_arabic_and_long_names_are_right_and_readable(show):
    cat, dog, hello, long_name = "قطة", "كلب", "مرحبا", "measure_" * 20
    columns = {long_name: "float", "big": "int", "meta": "json", "label": "label", "said": "text"}
    ds = datasets.create("ds", columns)
    meta = {"n": 1234567890123456789, "x": float("-inf"), cat: dog}
    ds.append(**{long_name: np.nan}, big=2**63 - 1, meta=meta, label=cat, said=f"{hello} ok {dog}")
    ds.commit("One")
    ds.tag("v1")
    ds.update(0, label=dog)
    ds.commit("Relabel")
    page = show("ds")
    expect(page.locator(".tile").get_by_text("NaN")).to_be_in_viewport(ratio=0.9)
    page.locator("#since").select_option(label="v1")
    expect(page.locator(".caption")).to_contain_text("→")
    assert from_left_to_right(page.locator(".caption"), dog, cat) == [cat, dog]

    open_sample(page)
    expect(value_of(page, long_name)).to_have_text("NaN")
    expect(value_of(page, long_name)).to_be_in_viewport(ratio=0.9)
    expect(value_of(page, "big")).to_have_text("9223372036854775807")
    expect(value_of(page, "meta")).to_have_text(json.dumps(meta, ensure_ascii=False))
    assert from_left_to_right(value_of(page, "meta"), dog, cat) == [cat, dog]
    # A sentence in Arabic starts on the right, even with a Latin word in it.
    assert from_left_to_right(value_of(page, "said"), hello, "ok", dog) == [dog, "ok", hello]


def test_a_codec_that_the_browser_lacks_is_explained_and_the_file_offered(show):
    with av.open(file := io.BytesIO(), "w", "matroska") as container:
        stream = container.add_stream("ffv1", 10, width=16, height=12)
        container.mux(stream.encode(av.VideoFrame.from_ndarray(pixels(), "rgb24")))
        container.mux(stream.encode())
    ds = datasets.create("ds", {"path": "text", "video": "video"})
    ds.append(path="clips/lossless.mkv", video=file.getvalue())
    ds.commit("One")
    page = show("ds")
    expect(page.locator(".tile")).to_contain_text("it lacks the codec")
    expect(page.locator("video")).to_have_count(0)
    with page.expect_download() as download:
        page.get_by_role("link", name="Download").click()
    assert download.value.suggested_filename == "lossless.mkv"
    assert Path(download.value.path()).read_bytes() == file.getvalue()


def test_any_value_of_sql_is_shown_whatever_it_looks_like(show):
    numbered(1)
    page = show("numbers.ds")
    shown = {
        "{'format':'a'}": '{"format": "a"}',
        "{'chunk': 'x', 'shape': [1], 'recipe': 2}": '{"chunk": "x", "shape": [1], "recipe": 2}',
        "[1.5, 'inf'::DOUBLE, NULL]": "[1.5, Infinity, null]",
        "12345678901234567890123::HUGEINT": "12345678901234567890123",
        "DATE '2020-02-29'": "2020-02-29",
        "''": "empty text",
    }
    names = ["s", "path", "constructor", "image", "length", "label"]
    columns = ", ".join(f'{sql} AS "{name}"' for sql, name in zip(shown, names, strict=True))
    run(page, f"SELECT id, {columns} FROM dataset")
    expect(page.locator(".tile")).to_contain_text('s: {"format": "a"}')
    open_sample(page)
    expect(page.locator("dd")).to_have_text(["0", *shown.values()])
    page.keyboard.press("Escape")
    run(page, "WHERE false")
    expect_total(page, "0 samples")
    expect(page.locator(".tile")).to_have_count(0)
