"""Stands in front of Azurite, to do what only a real account would: throttle, and copy slowly."""

import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import requests


class StorageFront(ThreadingHTTPServer):
    daemon_threads = True
    request_queue_size = 128

    def __init__(self, certificates, azurite):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.socket = certificates.context.wrap_socket(self.socket, server_side=True)
        self.azurite, self.ca_file = azurite, str(certificates.ca_file)
        self.refusal = lambda request: None
        """Gives a status and an error code, or None to pass the request on."""
        self.copy_status = lambda path: "success"
        self.copies = []
        """The path and the source of each copy that was started."""
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def url(self, container):
        account, name = container.account_name, container.container_name
        return (
            f"https://127.0.0.1:{self.server_port}/{account}/{name}/d?{self.azurite.sas(account)}"
        )

    def handle_error(self, request, client_address):
        pass  # Clients that are killed mid-request are part of the tests.


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def _answer(self):
        front, path = self.server, self.path.partition("?")[0]
        self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if refusal := front.refusal(self):
            self._reply(refusal[0], {"x-ms-error-code": refusal[1], "content-length": "0"}, b"")
            return
        base = f"https://127.0.0.1:{front.azurite.port}"
        headers = {name: value for name, value in self.headers.items() if name != "Host"}
        if source := headers.get("x-ms-copy-source"):
            front.copies.append((path, source))
            # Azurite copies only from its own address.
            source = re.sub(r"^https://(\w+)\.blob[^/]*", rf"{base}/\1", source)
            headers["x-ms-copy-source"] = source
        options = {"headers": headers, "data": self.body, "verify": front.ca_file}
        reply = requests.request(self.command, base + self.path, **options)
        if "x-ms-copy-status" in reply.headers:
            reply.headers["x-ms-copy-status"] = "pending" if source else front.copy_status(path)
        if reply.headers.pop("transfer-encoding", None):
            reply.headers["content-length"] = str(len(reply.content))
        self._reply(reply.status_code, reply.headers, reply.content)

    def _reply(self, status, headers, content):
        self.send_response_only(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)

    do_GET = do_HEAD = do_PUT = _answer

    def log_message(self, *arguments):
        pass
