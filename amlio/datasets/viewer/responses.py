"""What the server sends back for one request."""

import json
from collections.abc import Mapping
from typing import Any, NamedTuple

from amlio.datasets.stores import Bytes


class Answer(NamedTuple):
    body: Bytes
    type: str
    status: int = 200
    headers: Mapping[str, str] = {}


def as_json(document: Any, status: int = 200) -> Answer:
    return Answer(json.dumps(document).encode(), "application/json", status)
