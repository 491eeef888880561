"""Keys that exist only to hold YAML anchors, such as `x-defaults: &defaults`."""

from amlio.diagnostics import Route
from amlio.syntax.document import Document


def holds_anchors(document: Document, route: Route) -> bool:
    """Whether a route is a top-level key whose value defines a YAML anchor, at any depth."""
    node, key = document.node(route), document.node(route, key=True)
    # An alias is the very node of its anchor, which stands earlier than the alias's key.
    return len(route) == 1 and bool(node and key and node.reused and node.start > key.start)
