"""`amlio dataset view`."""

import os
import sys
import threading
import webbrowser
from contextlib import suppress

import click

from amlio.cli.dataset.base import Session, at_option, dataset_argument, dataset_command
from amlio.cli.render import print_json
from amlio.diagnostics.reporter import Reporter


@dataset_command("view")
@dataset_argument
@at_option
@click.option(
    "--port", type=click.IntRange(0, 65535), default=0, metavar="N", help="By default, a free one."
)
@click.option("--no-browser", is_flag=True, help="Only print the address.")
def view_command(session: Session, ds: str, at: str | None, port: int, no_browser: bool) -> None:
    """Look at a dataset in a browser.

    The page is served only on 127.0.0.1, until you press Ctrl-C.

    \b
    Example:
      amlio dataset view images.ds
    """
    from amlio.datasets.format.repository import MAIN, Repository
    from amlio.datasets.viewer.server import Viewer

    store = session.store(ds)
    with Viewer(Repository(store), at or session.checked_out(store) or MAIN, port) as viewer:
        session.say(viewer.url)
        if session.wants_json:
            print_json({"url": viewer.url})
        Reporter().note("press Ctrl-C to stop")
        if _has_screen() and sys.stdout.isatty() and not no_browser:
            threading.Thread(target=webbrowser.open, args=(viewer.url,), daemon=True).start()
        with suppress(KeyboardInterrupt):
            viewer.serve_forever()


def _has_screen() -> bool:
    """Whether a browser can open a window. If not, Python would start one in this terminal."""
    if sys.platform != "linux":
        return True
    return any(name in os.environ for name in ("DISPLAY", "WAYLAND_DISPLAY", "BROWSER"))
