"""An S3 server on loopback (moto), behind a relay that counts requests and can make them fail."""

import http.client
import logging
import threading
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from moto.server import ThreadedMotoServer

# GCS's XML API is S3's but for these, so the relay lets the real GCS client talk to moto.
_CREATE_ONLY = ("x-goog-if-generation-match", "0")


class Buckets(ThreadingHTTPServer):
    daemon_threads = True
    request_queue_size = 128

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Relay)
        logging.getLogger("werkzeug").setLevel(logging.ERROR)
        self._moto = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
        self._moto.start()
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.lock = threading.Lock()  # moto's create-if-absent is not atomic by itself.
        self.reset()
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def reset(self):
        self.requests = []
        self.before = self.after = lambda method, path: None
        """A status that one of these returns is sent instead, before or after the work is done."""

    def bucket(self):
        name = f"b{uuid.uuid4().hex}"
        self.send("PUT", f"/{name}", b"", {})
        return name

    def send(self, method, path, body, headers):
        connection = http.client.HTTPConnection(*self._moto.get_host_and_port())
        signed = "AWS4-HMAC-SHA256 Credential=k/20260101/us-east-1/s3/aws4_request, Signature=0"
        with self.lock:
            connection.request(method, path, body, {"authorization": signed, **headers})
            answer = connection.getresponse()
            content = answer.read()
        connection.close()
        return answer.status, answer.getheaders(), content

    def stop(self):
        self.shutdown()
        self.server_close()
        self._moto.stop()

    def handle_error(self, request, client_address):
        pass


class _Relay(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def _relay(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        headers = {name.lower(): value for name, value in self.headers.items()}
        if _CREATE_ONLY in headers.items():
            headers["if-none-match"] = "*"
        if not headers.get("authorization", "").startswith("AWS"):
            headers.pop("authorization", None)
        headers.setdefault("content-type", "application/octet-stream")
        self.server.requests.append((self.command, self.path))
        status, answered, content = self.server.before(self.command, self.path), [], b""
        if not status:
            status, answered, content = self.server.send(self.command, self.path, body, headers)
            if failure := self.server.after(self.command, self.path):
                status, answered, content = failure, [], b""
        self.send_response_only(status)
        for name, value in ({"Content-Length": len(content)} | dict(answered)).items():
            if name.lower() not in ("connection", "transfer-encoding"):
                self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)

    do_GET = do_HEAD = do_PUT = do_POST = do_DELETE = _relay

    def log_message(self, *arguments):
        pass
