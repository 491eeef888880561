"""Keeps the output of several processes apart on one screen."""

import re

_LINE = re.compile(rb"[^\r\n]*(?:\r\n|\r|\n)")
_LONGEST_HELD = 65536


class Prefixer:
    """Puts a label before each line, holding back an unfinished one. No label, no change."""

    def __init__(self, label: str | None) -> None:
        self._prefix = f"[{label}] ".encode() if label else b""
        self._held = b""

    def feed(self, data: bytes) -> bytes:
        if not self._prefix:
            return data
        held = self._held + data
        end = max(held.rfind(b"\n"), held.rfind(b"\r")) + 1
        self._held = held[end:]
        lines = b"".join(self._prefix + line for line in _LINE.findall(held[:end]))
        if len(self._held) > _LONGEST_HELD:
            lines += self.rest()
        return lines

    def rest(self) -> bytes:
        held, self._held = self._held, b""
        return self._prefix + held + b"\n" if held else b""
