"""The signs by which the node's prefetch is told from the user's command. `runtime` sets them."""

PREFETCH_VARIABLE = "AMLIO_PREFETCH"
"""Each of its processes has this in its environment."""
PREFETCH_OPENING = "amlio: prefetch of "
"""How its one line starts. The input's name follows."""
