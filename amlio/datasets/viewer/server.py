"""HTTP on loopback, for this machine's browser and for no other site's page in it."""

from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any
from urllib.parse import parse_qsl, urlsplit

from amlio.datasets.errors import DatasetError
from amlio.datasets.format.repository import Repository
from amlio.datasets.viewer.answers import Answers
from amlio.datasets.viewer.responses import Answer, as_json
from amlio.diagnostics import AmlioError

_HOST = "127.0.0.1"
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cache-Control": "no-store",
}


class Viewer(ThreadingHTTPServer):
    daemon_threads = True
    request_queue_size = 128

    def __init__(self, repository: Repository, at: str, port: int) -> None:
        repository.resolve(at)
        self.answers = Answers(repository, at)
        try:
            super().__init__((_HOST, port), _Handler)
        except OSError as error:
            message = f"cannot listen on port {port}: {error.strerror}"
            raise DatasetError(message, "choose another --port") from None
        self.url = f"http://{_HOST}:{self.server_port}/"

    def handle_error(self, request: Any, client_address: Any) -> None:
        """A browser drops the connections of tiles that have left the screen."""


class _Handler(BaseHTTPRequestHandler):
    server: Viewer
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self) -> None:
        answer = self._answer()
        self.send_response_only(answer.status)
        sized = {"Content-Type": answer.type, "Content-Length": str(len(answer.body))}
        for name, value in {**_HEADERS, **answer.headers, **sized}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(answer.body)

    def log_message(self, format: str, *args: Any) -> None:
        """The terminal keeps the address in view."""

    def _answer(self) -> Answer:
        url = urlsplit(self.path)
        # Another name for this address is DNS rebinding. A forwarded port may have any number.
        is_ours = self.headers.get("Host", "").rsplit(":", 1)[0] in (_HOST, "localhost", "[::1]")
        is_foreign = self.headers.get("Sec-Fetch-Site") in ("cross-site", "same-site")
        if not is_ours or (is_foreign and url.path != "/"):
            return as_json({"error": "only the viewer's own page may ask"}, 403)
        try:
            return self.server.answers.to(
                url.path, dict(parse_qsl(url.query)), self.headers["Range"]
            )
        except AmlioError as error:
            return as_json({"error": str(error)}, 400)
        except (LookupError, ValueError):
            return as_json({"error": "there is no such page or sample"}, 404)
