"""What a diagnosis is made of."""

from typing import NamedTuple


class Evidence(NamedTuple):
    file: str
    line: int
    text: str


class Diagnosed(NamedTuple):
    kind: str
    message: str
    evidence: list[Evidence]
    fix: str
    times: int
