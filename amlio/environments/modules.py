"""Which package an import comes from."""

from amlio.environments.requirements import normalised

_PACKAGES = {
    "cv2": "opencv-python-headless",
    "sklearn": "scikit-learn",
    "skimage": "scikit-image",
    "PIL": "pillow",
    "yaml": "pyyaml",
    "dateutil": "python-dateutil",
    "dotenv": "python-dotenv",
    "bs4": "beautifulsoup4",
    "hydra": "hydra-core",
    "pkg_resources": "setuptools",
    "google.protobuf": "protobuf",
}
# Many packages share these, and each is named after its first few parts.
_NAMESPACES = {"azure": 2, "azureml": 2, "google": 2}
_DEEPER = ("azure.ai", "azure.storage", "azure.keyvault", "azure.mgmt", "google.cloud")


def package_for(module: str) -> str:
    """The name to give pip, for a dotted import name."""
    parts = module.split(".")
    for length in range(len(parts), 0, -1):
        if known := _PACKAGES.get(".".join(parts[:length])):
            return known
    length = 3 if ".".join(parts[:2]) in _DEEPER else _NAMESPACES.get(parts[0], 1)
    return normalised("-".join(parts[:length]))
