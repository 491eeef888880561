"""Finding one's way in the viewer: the address, classes, versions, and slow queries."""

import queue

import pytest
from playwright.sync_api import expect

from amlio import datasets
from amlio.datasets.query import engine
from amlio.datasets.query.cancelling import QueryCancelled
from tests.support import browser as support
from tests.support.browser import expect_total, open_sample, run, value_of
from tests.support.media import numbered

browser, show = support.browser, support.show
ENDLESS = "SELECT SUM(hash(a.range + b.range)) FROM range(10000000) a, range(10000000) b"


def test_a_reload_the_back_button_and_a_pasted_address_give_the_same_view(show):
    numbered(600).tag("v1")
    page = show("numbers.ds")
    query = "SELECT * FROM dataset WHERE n % 2 = 0 AND label != '#&+ é'"
    page.locator("#at").select_option(label="v1")
    run(page, query)
    expect_total(page, "300 samples")
    page.locator(".class", has_text="c1").click()
    expect_total(page, "100 samples")
    page.locator("#grid").evaluate("grid => grid.scrollTo(0, grid.scrollHeight / 2)")
    page.locator(".caption", has_text="310").click()

    def expect_the_view():
        expect(value_of(page, "n")).to_have_text("310")
        expect(page.locator(".caption", has_text="310")).to_be_in_viewport()
        expect(page.locator("#query")).to_have_value(query)
        expect(page.locator("#at")).to_have_value("v1")
        expect(page.locator(".filter")).to_contain_text("label: c1")

    expect_the_view()
    address = page.url
    page.reload()
    expect_the_view()
    page.go_back()
    expect(page.get_by_role("dialog")).to_be_hidden()
    for total in ("300 samples", "600 samples"):
        page.go_back()
        expect_total(page, total)
    expect(page.locator("#query")).to_have_value("")
    page.goto(address)
    expect_the_view()


def test_a_class_narrows_the_query_until_it_is_removed(show):
    numbered(240)
    page = show("numbers.ds")
    run(page, "WHERE id < 100")
    expect(page.locator(".class")).to_have_text(["c080", "c120"])
    page.locator(".class", has_text="c1").click()
    expect_total(page, "20 samples")
    expect(page.locator(".caption").first).to_have_text("c180")
    expect(page.locator("#query")).to_have_value("SELECT * FROM dataset WHERE id < 100")
    page.get_by_title("Remove this filter").click()
    expect_total(page, "100 samples")


@pytest.fixture
def endless_query(monkeypatch):
    """Reports "started" and "cancelled" as they happen to the real query in the server."""
    events, run_query = queue.Queue(), engine.run_query

    def watched(index, text, *arguments, **options):
        if text == ENDLESS:
            events.put("started")
        try:
            return run_query(index, text, *arguments, **options)
        except QueryCancelled:
            if text == ENDLESS:
                events.put("cancelled")
            raise

    monkeypatch.setattr(engine, "run_query", watched)
    return events


def test_another_query_stop_and_a_reload_each_cancel_a_slow_query(show, endless_query):
    numbered(30)
    page = show("numbers.ds")
    for escape in (
        lambda: run(page, "LIMIT 7"),
        page.get_by_role("button", name="Stop").click,
        page.reload,
    ):
        run(page, ENDLESS)
        assert endless_query.get(timeout=60) == "started"
        escape()
        assert endless_query.get(timeout=60) == "cancelled"
        expect_total(page, "7 samples")
        expect(page.locator(".caption")).to_have_count(7)


def test_a_new_commit_is_announced_and_run_shows_it(show):
    ds = numbered(3)
    page = show("numbers.ds")
    ds.append(n=3, label="new")
    ds.commit("One more")
    page.evaluate("window.dispatchEvent(new Event('focus'))")
    expect(page.locator("#notice")).to_have_text("main has a newer commit. Press Run to see it.")
    expect_total(page, "3 samples")
    run(page, "")
    expect_total(page, "4 samples")
    expect(page.locator(".caption").last).to_contain_text("new")
    expect(page.locator("#commit")).to_contain_text(ds.head[:7])
    expect(page.locator("#at")).to_contain_text("One more")


def test_next_and_previous_walk_through_the_query(show):
    ds = numbered(90)
    page = show("numbers.ds")
    run(page, "WHERE n % 30 = 1 ORDER BY n DESC")
    expect_total(page, "3 samples")
    open_sample(page)
    previous, following = (page.get_by_role("button", name=name) for name in ("Previous", "Next"))
    expect(value_of(page, "n")).to_have_text("61")
    expect(previous).to_be_disabled()
    following.click()
    expect(value_of(page, "n")).to_have_text("31")
    page.keyboard.press("ArrowRight")
    expect(page.locator("#place")).to_have_text("3 of 3")
    expect(following).to_be_disabled()
    previous.click()
    expect(value_of(page, "n")).to_have_text("31")

    ds.delete(61)
    ds.commit("Move the open sample up")
    page.reload()
    expect(page.locator("#place")).to_have_text("1 of 2")
    expect(value_of(page, "n")).to_have_text("31")


def test_every_class_and_every_commit_is_in_reach(show):
    ds = datasets.create("ds", {"label": "label"})
    ds.extend({"label": f"kind {n:03}"} for n in range(230))
    ds.commit("The first")
    oldest = f"{ds.head[:7]} The first"
    for n in range(51):
        ds.append(label="kind 000")
        ds.commit(f"Later {n}")
    page = show("ds")
    expect(page.locator(".class")).to_have_count(200)
    page.get_by_role("button", name="Show more (30 left)").click()
    expect(page.locator(".class")).to_have_count(230)

    expect(page.locator("#at")).not_to_contain_text(oldest)
    page.locator("#at").select_option(label="Show older commits…")
    page.locator("#at").select_option(label=oldest)
    expect_total(page, "230 samples")
    expect(page.locator("#at")).to_contain_text("Later 50")

    page.get_by_label("Find a class").fill("D 229")
    expect(page.locator(".class")).to_have_count(1)
    page.locator(".class").click()
    expect(page.locator(".caption")).to_have_text(["kind 229229"])


def test_a_query_on_changes_never_passes_its_own_value_off_as_the_new_one(show):
    ds = datasets.create("ds", {"score": "float", "a": "int", "b": "int"})
    ds.append(score=0.5, a=1, b=7)
    ds.commit("One")
    ds.tag("v1")
    ds.update(0, score=float("nan"), a=2)
    ds.commit("Edit")
    page = show("ds")
    page.locator("#since").select_option(label="v1")
    expect(page.locator(".caption")).to_contain_text("score: 0.5 → NaN, a: 1 → 2")
    run(page, "SELECT id, score, b AS a FROM dataset")
    expect(page.locator(".caption div").first).to_have_text("score: 0.5 → NaN, a")
    open_sample(page)
    expect(value_of(page, "a")).to_have_text("7")


def test_an_address_that_leads_nowhere_is_explained_and_can_be_left(show):
    numbered(3)
    page = show("numbers.ds")
    page.goto(f"{page.url}#at=gone&classes=7&top=x")
    page.reload()
    expect(page.get_by_role("alert")).to_contain_text("gone")
    page.locator("#at").select_option(label="main")
    expect_total(page, "3 samples")
