"""HTTP on loopback, for this machine's browser and for no other site's page in it."""

import socket
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any
from urllib.parse import parse_qsl, urlsplit

from amlio.datasets.errors import DatasetError, reason
from amlio.datasets.format.repository import Repository
from amlio.datasets.viewer.answers import Answers, NotFound, Request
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

    def server_close(self) -> None:
        self.answers.close()
        super().server_close()

    def handle_error(self, request: Any, client_address: Any) -> None:
        """Stays quiet, since a browser drops the connections of tiles that leave the screen."""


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
        """Logs nothing, so that the viewer's address stays in view in the terminal."""

    def _answer(self) -> Answer:
        url = urlsplit(self.path)
        # Another name for this address is DNS rebinding. A forwarded port may have any number.
        is_ours = self.headers.get("Host", "").rsplit(":", 1)[0] in (_HOST, "localhost", "[::1]")
        is_foreign = self.headers.get("Sec-Fetch-Site") in ("cross-site", "same-site")
        if not is_ours or (is_foreign and url.path != "/"):
            return as_json({"error": "only the viewer's own page may ask"}, 403)
        request = Request(
            url.path, dict(parse_qsl(url.query)), self.headers["Range"], self._has_left
        )
        try:
            return self.server.answers.to(request)
        except AmlioError as error:
            return as_json({"error": str(error)}, 400)
        except NotFound:
            return as_json({"error": "there is no such page or sample"}, 404)
        except Exception as error:  # With no answer, the page would say that we have stopped.
            return as_json({"error": f"the viewer cannot show this: {reason(error)}"}, 500)

    def _has_left(self) -> bool:
        """Whether the browser has closed the connection, as on a reload or a dropped request."""
        self.connection.setblocking(False)
        try:
            return not self.connection.recv(1, socket.MSG_PEEK)
        except BlockingIOError:
            return False
        except OSError:
            return True
        finally:
            self.connection.setblocking(True)
