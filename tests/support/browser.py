"""A real Chromium, and `amlio dataset view` as a process."""

import shutil
import subprocess
from contextlib import contextmanager

from playwright.sync_api import sync_playwright

from tests.support.cli import AMLIO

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


def wait_for(page, expression):
    """Playwright's own wait needs `eval`, which the page's security policy forbids."""
    for _ in range(3000):
        if page.evaluate(expression):
            return
        page.wait_for_timeout(5)
    raise TimeoutError(expression)
