"""A read-only S3 server over a folder, which adds latency to each request and counts them.

It is a process of its own, and cheap, since it shares the cores with what is measured.
"""

import asyncio
import os
import re
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from urllib.parse import parse_qsl, unquote, urlsplit
from urllib.request import urlopen
from xml.sax.saxutils import escape

_FILE_HEADERS = 'Last-Modified: Thu, 01 Jan 2026 00:00:00 GMT\r\nETag: "1"\r\n'


@contextmanager
def serving(root: Path, latency: float) -> Iterator[str]:
    """Each folder of `root` is a bucket. Gives the address."""
    command = [sys.executable, __file__, str(root), str(latency)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process.stdout.readline().strip()
        finally:
            process.kill()


def variables(address: str) -> dict[str, str]:
    """What leads each library's S3 client to this server."""
    return {
        "AWS_ENDPOINT_URL": address,
        "S3_ENDPOINT_URL": address,
        "AWS_ALLOW_HTTP": "true",
        "AWS_REGION": "us-east-1",
        "AWS_ACCESS_KEY_ID": "k",
        "AWS_SECRET_ACCESS_KEY": "s",
    }


def requests_so_far(address: str) -> int:
    with urlopen(f"{address}/count") as answer:
        return int(answer.read())


def _listing(bucket: Path, query: dict[str, str]) -> bytes:
    prefix, delimiter, items = query.get("prefix", ""), query.get("delimiter"), {}
    for path in sorted((bucket / prefix.rpartition("/")[0]).rglob("*")):
        name = path.relative_to(bucket).as_posix()
        if path.is_file() and name.startswith(prefix):
            cut = name.find(delimiter, len(prefix)) + 1 if delimiter else 0
            items[name[: cut or None]] = (
                f"<CommonPrefixes><Prefix>{escape(name[:cut])}</Prefix></CommonPrefixes>"
                if cut
                else f"<Contents><Key>{escape(name)}</Key><Size>{path.stat().st_size}</Size>"
                "<LastModified>2026-01-01T00:00:00.000Z</LastModified><ETag>1</ETag></Contents>"
            )
    body = f"<KeyCount>{len(items)}</KeyCount><IsTruncated>false</IsTruncated>"
    return f"<ListBucketResult>{body}{''.join(items.values())}</ListBucketResult>".encode()


class _Server:
    def __init__(self, root: Path, latency: float) -> None:
        self._root, self._latency, self._requests = root, latency, 0

    async def serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with suppress(asyncio.IncompleteReadError, ConnectionError):
            while True:
                await self._answer((await reader.readuntil(b"\r\n\r\n")).decode(), writer)
                await writer.drain()
        writer.close()

    async def _answer(self, request: str, writer: asyncio.StreamWriter) -> None:
        def head(status: int, length: int, more: str = "") -> bytes:
            return f"HTTP/1.1 {status} X\r\nContent-Length: {length}\r\n{more}\r\n".encode()

        method, target, _ = request.split(" ", 2)
        url = urlsplit(target)
        path, query = self._root / unquote(url.path).lstrip("/"), dict(parse_qsl(url.query))
        if url.path == "/count":
            writer.write(head(200, len(body := b"%d" % self._requests)) + body)
            return
        self._requests += 1
        await asyncio.sleep(self._latency)
        if "list-type" in query:
            writer.write(head(200, len(body := _listing(path, query))) + body)
        elif not path.is_file():
            writer.write(head(404, 0))
        else:
            size = os.path.getsize(path)
            start, end, more = 0, size, _FILE_HEADERS
            if asked := re.search(r"(?im)^range: bytes=(\d*)-(\d*)", request):
                start = int(asked[1]) if asked[1] else max(size - int(asked[2]), 0)
                end = min(int(asked[2]) + 1, size) if asked[1] and asked[2] else size
                more += f"Content-Range: bytes {start}-{end - 1}/{size}\r\n"
            writer.write(head(206 if asked else 200, end - start, more))
            if method == "GET" and end > start:
                with path.open("rb") as file:
                    loop = asyncio.get_running_loop()
                    await loop.sendfile(writer.transport, file, start, end - start)


async def _main(root: str, latency: str) -> None:
    handler = _Server(Path(root), float(latency)).serve
    server = await asyncio.start_server(handler, "127.0.0.1", 0, backlog=1024)
    print(f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}", flush=True)
    await server.serve_forever()


if __name__ == "__main__":
    asyncio.run(_main(*sys.argv[1:]))
