"""What stands in for a workspace on this machine."""

from typing import NamedTuple

from amlio.backends.local.catalog import Catalog
from amlio.backends.local.datastores import Datastores
from amlio.backends.local.pythons import Pythons


class LocalWorkspace(NamedTuple):
    datastores: Datastores
    catalog: Catalog
    pythons: Pythons
