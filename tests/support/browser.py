"""A real Chromium, and the viewer as a process or on a thread."""

import io
import re
import shutil
import subprocess
import threading
from contextlib import ExitStack, contextmanager

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect, sync_playwright

from amlio.datasets.format.repository import Repository
from amlio.datasets.stores import open_store
from amlio.datasets.viewer.server import Viewer
from tests.support.cli import AMLIO
from tests.support.components import require

CHROMIUM = next(
    filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None
)
LOADED = "document.images.length > 0 && [...document.images].every((each) => each.complete)"


@contextmanager
def chromium():
    with sync_playwright() as playwright:
        options = ["--disable-gpu", "--disable-quic", "--no-proxy-server"]
        options.append("--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1")
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=options)


@contextmanager
def viewer(location):
    """Gives the address."""
    command = [*AMLIO, "dataset", "view", str(location)]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True
    ) as process:
        try:
            yield process.stdout.readline().strip()
        finally:
            process.kill()


@contextmanager
def viewer_on_a_thread(location):
    """Gives the address, without the seconds that a new process takes to start."""
    with Viewer(Repository(open_store(location)), "main", 0) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server.url
        finally:
            server.shutdown()


def wait_for(page, expression):
    """Playwright's own wait needs `eval`, which the page's security policy forbids."""
    for _ in range(3000):
        if page.evaluate(expression):
            return
        page.wait_for_timeout(5)
    raise TimeoutError(expression)


@pytest.fixture(scope="module")
def browser():
    """Not for the session: while Playwright runs, no other test could start an event loop."""
    require(CHROMIUM, "Chromium")
    expect.set_options(timeout=20_000)
    with chromium() as started:
        yield started


@pytest.fixture
def show(browser):
    """Opens a dataset. The page must raise no error, and ask no other server."""
    with ExitStack() as stack:
        context = stack.enter_context(browser.new_context(viewport={"width": 1280, "height": 800}))
        page = context.new_page()
        page.asked, errors, servers = [], [], []
        page.on("request", lambda request: page.asked.append(request.url))
        page.on("pageerror", errors.append)

        def show(location, serve=viewer_on_a_thread):
            servers.append(stack.enter_context(serve(location)))
            page.goto(servers[-1])
            expect(page.locator(".caption").first).to_be_visible()
            return page

        yield show
        assert errors == [] and all(url.startswith((*servers, "data:")) for url in page.asked)


def run(page, sql):
    page.get_by_label("Query").fill(sql)
    page.get_by_role("button", name="Run").click()


def expect_total(page, text):
    expect(page.get_by_role("status")).to_have_text(text)


def expect_pictures(parent, count):
    """Waits until there are that many images and masks, and all have loaded."""
    images = parent.locator("img")
    expect(images).to_have_count(count)
    images.evaluate_all("all => Promise.all(all.map((each) => each.decode()))")


def open_sample(page, position=0):
    page.locator(f".tile[data-position='{position}'] .caption").click()


def value_of(page, column):
    """In the open sample."""
    name = page.locator("dt", has_text=re.compile(f"^{re.escape(column)}$"))
    return name.locator("+ dd")


def pixels_of(locator):
    """What is on the screen there, as RGB."""
    return np.asarray(Image.open(io.BytesIO(locator.screenshot())).convert("RGB"), int)
