"""Downloads a file from the web."""

from pathlib import Path, PurePosixPath
from urllib.parse import unquote, urlsplit

import requests

from amlio.diagnostics import AmlioError, shown
from amlio.diagnostics.reporter import Reporter
from amlio.storage.trees import inside
from amlio.system.signals import raise_if_interrupted

TIMEOUT_SECONDS = (20, 120)
"""To connect, and between two pieces of the reply."""


def download(url: str, folder: Path, reporter: Reporter) -> Path:
    target = inside(folder, PurePosixPath(unquote(urlsplit(url).path)).name.strip(".") or "data")
    folder.mkdir(parents=True, exist_ok=True)
    address = shown(url.partition("?")[0])
    try:
        with requests.get(url, stream=True, timeout=TIMEOUT_SECONDS) as reply:
            if not reply.ok:
                message = f"{address} answered {reply.status_code} {reply.reason}"
                raise AmlioError(message, "check the URL; the file must be public")
            length = reply.headers.get("Content-Length", "")
            size = int(length) if length.isdecimal() else None
            with reporter.transfer(target.name, size) as advance, target.open("wb") as file:
                for chunk in reply.iter_content(1024 * 1024):
                    raise_if_interrupted()
                    advance(file.write(chunk))
    except requests.RequestException as error:
        message = f"could not download {address} ({type(error).__name__})"
        raise AmlioError(message, "check the URL, the network and HTTPS_PROXY") from error
    return target
