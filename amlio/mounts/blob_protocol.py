"""The part of the Blob REST protocol that the data runtime uses to read."""

import json
import re
import ssl
import threading
import time
from collections.abc import Iterator
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any, Protocol
from urllib.parse import parse_qsl, unquote, urlsplit
from xml.sax.saxutils import escape

from amlio.diagnostics import AmlioError
from amlio.diagnostics.errors import message_of
from amlio.storage.trees import File

HOST = "amlio.blob.core.windows.net"
_DATE = "Thu, 01 Jan 2026 00:00:00 GMT"
_BLOB_HEADERS = {
    "Last-Modified": _DATE,
    "x-ms-creation-time": _DATE,
    "ETag": '"1"',
    "x-ms-blob-type": "BlockBlob",
}
_CODES = {400: "InvalidInput", 403: "AuthorizationFailure", 404: "BlobNotFound", 503: "ServerBusy"}


Listing = tuple[list[tuple[str, File | None]], str]
"""A page of files and, with no File, of folders; and the name at which the next page starts."""


class Served(Protocol):
    """What the server asks of the store behind it."""

    failure: str | None

    def has(self, container: str) -> bool: ...
    def file(self, container: str, name: str) -> File | None: ...
    def admit(self, method: str, name: str) -> int | None: ...
    def paced(self, chunks: Iterator[bytes]) -> Iterator[bytes]: ...
    def listing(
        self, container: str, prefix: str, delimiter: str, marker: str, most: int
    ) -> Listing: ...


class StoreServer(ThreadingHTTPServer):
    daemon_threads = True
    request_queue_size = 512

    def __init__(self, store: Served, folder: Path) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.store = store
        self.context = _tls_context(folder)
        address = f"http://127.0.0.1:{self.server_port}"
        self.environment = {
            "http_proxy": address,
            "https_proxy": address,
            "SSL_CERT_FILE": str(folder / "authority.pem"),
            # Where it would get a token. Without these it turns to a managed identity.
            "AZUREML_OBO_ENABLED": "True",
            "OBO_ENDPOINT": f"{address}/token",
        }
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def close(self) -> None:
        self.shutdown()
        self.server_close()

    def handle_error(self, request: Any, client_address: Any) -> None:
        """The runtime drops the connections of reads that it no longer wants."""


class _Handler(BaseHTTPRequestHandler):
    server: StoreServer
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_CONNECT(self) -> None:
        if self.path.partition(":")[0] != HOST:
            self._fail(403)
            return
        self.send_response_only(200)
        self.end_headers()
        self.connection = self.server.context.wrap_socket(self.connection, server_side=True)
        self.rfile, self.wfile = self.connection.makefile("rb"), self.connection.makefile("wb")
        self.close_connection = False

    def do_GET(self) -> None:
        url, store = urlsplit(self.path), self.server.store
        container, _, name = unquote(url.path[1:]).partition("/")
        query = dict(parse_qsl(url.query))
        if container == "token":
            token = {"access_token": "none", "expires_on": int(time.time()) + 86400}
            self._send(200, json.dumps(token).encode())
        elif not store.has(container):
            self._fail(404)
        elif status := store.admit(self.command, name):
            self._fail(status)
        elif query.get("comp") == "list":
            self._send_listing(container, query)
        elif not name:
            self._send(200, b"")
        elif file := store.file(container, name):
            self._send_file(file)
        else:
            self._fail(404)

    do_HEAD = do_GET

    def log_message(self, format: str, *args: Any) -> None:
        """The runtime keeps its own log."""

    def _send_listing(self, container: str, query: dict[str, str]) -> None:
        prefix, delimiter = query.get("prefix", ""), query.get("delimiter", "")
        marker = bytes.fromhex(query.get("marker", "")).decode()
        most = int(query.get("maxresults", 5000))
        page, next_name = self.server.store.listing(container, prefix, delimiter, marker, most)
        self._send(200, _listing_xml(page, next_name))

    def _send_file(self, file: File) -> None:
        size, store = file.entry.size, self.server.store
        header = self.headers.get("x-ms-range") or self.headers.get("Range") or ""
        if asked := re.fullmatch(r"bytes=(\d+)-(\d*)", header):
            start, end = int(asked[1]), min(size, int(asked[2] or size) + 1)
            if start >= size:
                self._fail(416)
                return
            span = {"Content-Range": f"bytes {start}-{end - 1}/{size}"}
            self._head(206, end - start, _BLOB_HEADERS | span)
        else:
            start, end = 0, size
            self._head(200, size, _BLOB_HEADERS)
        if self.command == "HEAD" or start == end:
            return
        self.close_connection = True  # Unless all that was promised is sent.
        chunks = file.tree.read(file.entry.name, start, end - start)
        try:
            for chunk in store.paced(chunks):
                start += self.wfile.write(chunk)
        except (AmlioError, FileNotFoundError, PermissionError) as error:
            store.failure = message_of(error)
        self.close_connection = start != end

    def _fail(self, status: int) -> None:
        code = _CODES.get(status, "InvalidRange")
        body = f"<Error><Code>{code}</Code><Message>{code}</Message></Error>"
        self._send(status, body.encode(), {"x-ms-error-code": code})

    def _send(self, status: int, body: bytes, headers: dict[str, str] | None = None) -> None:
        self._head(status, len(body), headers or {})
        if self.command != "HEAD":
            self.wfile.write(body)

    def _head(self, status: int, length: int, headers: dict[str, str]) -> None:
        self.send_response_only(status)
        for name, value in (headers | {"Content-Length": str(length)}).items():
            self.send_header(name, value)
        self.end_headers()


def _listing_xml(page: list[tuple[str, File | None]], next_name: str) -> bytes:
    items = "".join(_item_xml(name, file) for name, file in page)
    marker = "<NextMarker/>"
    if next_name:
        marker = f"<NextMarker>{next_name.encode().hex()}</NextMarker>"
    return f"<EnumerationResults><Blobs>{items}</Blobs>{marker}</EnumerationResults>".encode()


def _item_xml(name: str, file: File | None) -> str:
    if file is None:
        return f"<BlobPrefix><Name>{escape(name)}</Name></BlobPrefix>"
    return (
        f"<Blob><Name>{escape(name)}</Name><Properties><Creation-Time>{_DATE}</Creation-Time>"
        f"<Last-Modified>{_DATE}</Last-Modified><Etag>1</Etag>"
        f"<Content-Length>{file.entry.size}</Content-Length><BlobType>BlockBlob</BlobType>"
        "</Properties><Metadata/></Blob>"
    )


def _tls_context(folder: Path) -> ssl.SSLContext:
    """TLS with a throwaway certificate, which only the runtime's processes are told to trust."""
    import trustme

    authority, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert(HOST).configure_cert(context)
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "authority.pem").write_bytes(authority.cert_pem.bytes())
    return context
