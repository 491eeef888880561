"""Keys that exist only to hold YAML anchors, such as `x-defaults: &defaults`."""

import re

from amlio.diagnostics import Route
from amlio.syntax.document import Document


def holds_anchors(document: Document, route: Route) -> bool:
    """Whether a route is a top-level key whose value defines a YAML anchor, at any depth."""
    node, key = document.node(route), document.node(route, key=True)
    # An alias is the very node of its anchor, which stands earlier than the alias's key.
    return len(route) == 1 and bool(node and key and node.reused and node.start > key.start)


def has_aliases(document: Document, route: Route) -> bool:
    """Whether an alias in the file uses one of the anchors under a key."""
    node, key = document.node(route), document.node(route, key=True)
    if node is None or key is None or document.text is None:
        return False
    content = document.text.content
    names = re.findall(r"&([\w-]+)", content[key.end : node.end])
    return any(re.search(rf"\*{name}(?![\w-])", content) for name in names)
