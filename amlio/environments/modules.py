"""Which package an import comes from, and whether an environment has one that supplies it."""

import sys
from collections.abc import Collection
from functools import lru_cache

from amlio.environments.packages import (
    PIP_NAMES,
    Closure,
    is_inert,
    package_named,
    providers_of,
    provides,
)
from amlio.environments.requirements import normalised

# Where several packages supply an import, or where none of the table's does.
_PACKAGES = {
    "cv2": "opencv-python-headless",
    "Crypto": "pycryptodome",
    "MySQLdb": "mysqlclient",
    "faiss": "faiss-cpu",
    "fitz": "pymupdf",
    "hydra": "hydra-core",
    "lightning": "lightning",
    "pkg_resources": "setuptools",
    "pptx": "python-pptx",
    "psycopg2": "psycopg2-binary",
    "skopt": "scikit-optimize",
    "umap": "umap-learn",
}
# Many packages share these, and each is named after its first few parts.
_NAMESPACES = ("azure", "azureml", "google")
_DEEPER = (
    *("azure.ai", "azure.data", "azure.keyvault", "azure.mgmt", "azure.monitor", "azure.search"),
    *("azure.storage", "google.cloud"),
)
# So many releases have brought these that only a solver can tell.
_EVERYWHERE = (
    *("pip", "setuptools", "pkg_resources", "wheel", "packaging", "six", "typing_extensions"),
    *("importlib_metadata", "importlib_resources", "zipp", "attr", "attrs", "certifi", "tomli"),
)
# Packages do not depend on these, unless they are about Azure themselves.
_ONLY_ON_REQUEST = ("azureml", "azure.ai.ml", "mltable")
_ABOUT_AZURE = ("azure", "aml", "mlflow", "mldesigner", "promptflow", "shrike", "hi-ml", "rai")


def package_for(module: str) -> str:
    """The name to give pip, for a dotted import name."""
    parts = module.split(".")
    if parts[0] in _PACKAGES:
        return _PACKAGES[parts[0]]
    length = _parts_that_name_the_package(parts)
    alike = normalised("-".join(parts[:length]))
    providers = [name for name in providers_of(module) if _is_for_pip(name)]
    is_bare_namespace = len(parts) < length
    if is_bare_namespace or not providers or alike in providers:
        return alike
    return min(providers, key=len)


def _parts_that_name_the_package(parts: list[str]) -> int:
    if ".".join(parts[:2]) in _DEEPER:
        return 3
    return 2 if parts[0] in _NAMESPACES else 1


def _is_for_pip(row: str) -> bool:
    return not row.startswith(("conda:", "image-")) and "<" not in row


@lru_cache(maxsize=4096)
def is_missing_from(closure: Closure, module: str) -> bool:
    """Whether nothing supplies an import, going by the table of packages."""
    top = module.partition(".")[0]
    if top in _EVERYWHERE or top in sys.stdlib_module_names:
        return False
    if not closure.known.isdisjoint((*providers_of(module), package_for(module))):
        return False
    if is_inert(package_for(module)) and not providers_of(module):
        return False
    if not closure.unknown:
        return True
    is_only_on_request = f"{module}.".startswith(tuple(f"{each}." for each in _ONLY_ON_REQUEST))
    is_about_azure = any(word in name for name in closure.unknown for word in _ABOUT_AZURE)
    return is_only_on_request and not is_about_azure


def is_missing_among(solved: Collection[str], module: str, *, has_unknown_packages: bool) -> bool:
    """Whether nothing supplies an import, going by all that a solver would install."""
    top, package = module.partition(".")[0], package_for(module)
    if top in sys.stdlib_module_names or top in ("pip", "setuptools", "pkg_resources", "wheel"):
        return False
    names = _with_other_names(solved)
    if package in names or any(provides(name, module) for name in names):
        return False
    # Another build of the package, such as pillow-simd, usually has its name within its own.
    stems = {package} if top in _NAMESPACES else {normalised(top), max(package.split("-"), key=len)}
    unknown = [name for name in names if package_named(name) is None]
    if any(stem in name for name in unknown for stem in stems):
        return False
    return bool(providers_of(module)) or not has_unknown_packages


def _with_other_names(solved: Collection[str]) -> set[str]:
    """The names, with those that pip and the table's `conda:` rows have for the same packages."""
    names = set(solved)
    for name in solved:
        if name in PIP_NAMES:
            names.add(PIP_NAMES[name])
        if package_named(f"conda:{name}"):
            names.add(f"conda:{name}")
    return names
