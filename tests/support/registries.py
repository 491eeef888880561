"""Conda channels and Python package indexes on loopback, for the real rattler and uv to read."""

import base64
import hashlib
import html
import io
import json
import os
import tarfile
import threading
import zipfile
from collections import defaultdict
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from packaging.utils import canonicalize_name


class Registries(ThreadingHTTPServer):
    """Serves `/NAME/linux-64/repodata.json` for a channel, and `/NAME/PACKAGE/` for an index."""

    daemon_threads = True

    def __init__(self, tls=None):
        super().__init__(("127.0.0.1", 0), _Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.server_port}"
        self.files = {}
        self.requests = []
        self.statuses = {}
        """What to answer instead, by the start of the path. None stands for no answer at all."""
        self.logins = {}
        """The `user:password` that is needed, by the start of the path."""
        self.stopped = threading.Event()
        self._records = defaultdict(dict)
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def stop(self):
        self.stopped.set()
        self.shutdown()
        self.server_close()

    def handle_error(self, request, client_address):
        """A client that gives up is no fault of the server's."""

    def conda(
        self, name, version, *depends, channel="main", subdir="linux-64", build="0", files=None
    ):
        """With `files`, their texts by path, it can be installed too."""
        record = {"name": name, "version": version, "build": build, "build_number": 0}
        record |= {"depends": list(depends), "subdir": subdir}
        file = f"{name}-{version}-{build}" + (".conda" if files is None else ".tar.bz2")
        if files is not None:
            content = self.files[f"/{channel}/{subdir}/{file}"] = _conda_package(record, files)
            record |= {"sha256": hashlib.sha256(content).hexdigest(), "size": len(content)}
        self._records[channel, subdir][file] = record
        for each in {subdir, "linux-64", "noarch"}:
            repodata = {"info": {"subdir": each}, "packages": {}, "packages.conda": {}}
            for file, listed in self._records[channel, each].items():
                repodata["packages.conda" if file.endswith(".conda") else "packages"][file] = listed
            self.files[f"/{channel}/{each}/repodata.json"] = json.dumps(repodata).encode()

    def wheel(self, name, version, *requires, tag="py3-none-any", python=None, files=(), **listing):
        stem = f"{name.replace('-', '_')}-{version}"
        content = io.BytesIO()
        with zipfile.ZipFile(content, "w") as archive:
            archive.writestr(
                f"{stem}.dist-info/METADATA", _metadata(name, version, requires, python)
            )
            archive.writestr(f"{stem}.dist-info/WHEEL", f"Wheel-Version: 1.0\nTag: {tag}\n")
            for path, text in dict(files).items():
                archive.writestr(path, text)
            names = [*archive.namelist(), f"{stem}.dist-info/RECORD"]
            archive.writestr(names[-1], "".join(f"{each},,\n" for each in names))
        return self._publish(name, f"{stem}-{tag}.whl", content.getvalue(), python, **listing)

    def sdist(self, name, version, trace=os.devnull, python=None, **listing):
        """A source package whose build needs nothing else, and writes the file `trace`."""
        files = {
            "PKG-INFO": _metadata(name, version, (), python),
            "pyproject.toml": BUILD_SYSTEM,
            "backend.py": backend(trace),
        }
        content = _tar({f"{name}-{version}/{path}": text for path, text in files.items()}, "gz")
        return self._publish(name, f"{name}-{version}.tar.gz", content, python, **listing)

    def _publish(self, name, file, content, python, index="simple", yanked=False):
        path = f"/{index}/files/{file}"
        self.files[path] = content
        notes = f' data-requires-python="{html.escape(python)}"' if python else ""
        notes += ' data-yanked=""' if yanked else ""
        link = f'<a href="{path}"{notes}>{file}</a>\n'.encode()
        # The second page is one for `--find-links`.
        for page in (f"/{index}/{canonicalize_name(name)}/", f"/{index}/files/"):
            self.files[page] = self.files.get(page, b"") + link
        return self.url + path


BUILD_SYSTEM = '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]\n'


def backend(trace):
    return f"open({str(trace)!r}, 'w').close()\n"


def _conda_package(record, files):
    """`/PREFIX` in a file becomes the environment's folder."""
    paths = []
    for path, text in files.items():
        entry = {"_path": path, "path_type": "hardlink", "size_in_bytes": len(text.encode())}
        entry["sha256"] = hashlib.sha256(text.encode()).hexdigest()
        if "/PREFIX" in text:
            entry |= {"prefix_placeholder": "/PREFIX", "file_mode": "text"}
        paths.append(entry)
    listing = json.dumps({"paths": paths, "paths_version": 1})
    return _tar({"info/index.json": json.dumps(record), "info/paths.json": listing, **files}, "bz2")


def _tar(files, compression):
    content = io.BytesIO()
    with tarfile.open(fileobj=content, mode=f"w:{compression}") as archive:
        for path, text in files.items():
            member = tarfile.TarInfo(path)
            member.size, member.mode = len(text.encode()), 0o755
            archive.addfile(member, io.BytesIO(text.encode()))
    return content.getvalue()


def _metadata(name, version, requires, python):
    lines = ["Metadata-Version: 2.1", f"Name: {name}", f"Version: {version}"]
    lines += [f"Requires-Python: {python}"] if python else []
    return "\n".join([*lines, *(f"Requires-Dist: {each}" for each in requires), ""])


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        # As a proxy, it is asked for whole addresses.
        path = self.path if self.path[0] == "/" else "/" + self.path.split("/", 3)[3]
        self.server.requests.append(self.path)
        status = self._status(path)
        if status is None:
            self.server.stopped.wait()
            return
        content = self.server.files[path] if status == 200 else b""
        self.send_response(status)
        self.send_header("Content-Type", "text/html" if path.endswith("/") else "application/json")
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(content)

    do_HEAD = do_GET

    def _status(self, path):
        for start, status in self.server.statuses.items():
            if path.startswith(start):
                return status
        for start, login in self.server.logins.items():
            expected = f"Basic {base64.b64encode(login.encode()).decode()}"
            if path.startswith(start) and self.headers["Authorization"] != expected:
                return 401
        return 200 if path in self.server.files else 404

    def log_message(self, *_):
        pass
