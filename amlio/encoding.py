"""Tells how a text file was saved."""

import codecs

_BYTE_ORDER_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32-le"),
    (codecs.BOM_UTF32_BE, "utf-32-be"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
)


def encoding_of(raw: bytes) -> str:
    """A codec that keeps any byte order mark, so that encoding again gives the same bytes."""
    for mark, encoding in _BYTE_ORDER_MARKS:
        if raw.startswith(mark):
            return encoding
    if len(raw) > 3 and raw[:4].count(0) == 2 and raw[0:1] != raw[1:2]:
        return "utf-16-le" if raw[0] else "utf-16-be"
    return "utf-8"


def decode_leniently(raw: bytes) -> str:
    return raw.decode(encoding_of(raw), "replace").removeprefix("\ufeff")
