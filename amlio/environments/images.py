"""What is known of a Docker image from its name alone."""

import re
from functools import lru_cache
from typing import NamedTuple

from amlio.environments.versions import PYTHONS


class Image(NamedTuple):
    python: tuple[int, int] | None = None
    """The version of the `python` on its PATH."""
    has_conda: bool | None = None
    """None where that is not known."""
    is_bare: bool = False
    """It has no Python packages but pip's own, and conda's if it has conda."""
    is_public: bool = False
    """It is from a well-known maker, and so holds no file of the user's."""
    has_tools: bool = False
    """Its Python also runs conda or the system's tools, and so has the packages that they need."""


_SYSTEMS = (
    *("ubuntu", "debian", "alpine", "centos", "fedora", "rockylinux", "almalinux", "busybox"),
    *("nvidia/cuda", "nvcr.io/nvidia/cuda"),
)
_CONDAS = (
    *("continuumio/miniconda3", "continuumio/miniconda"),
    *("condaforge/miniforge3", "condaforge/mambaforge"),
)
_AZURE_ML = "mcr.microsoft.com/azureml/"
_MAKERS = ("mcr.microsoft.com/", "nvcr.io/nvidia/", "pytorch/", "tensorflow/", "huggingface/")


@lru_cache(maxsize=256)
def image_named(reference: str) -> Image:
    name, tag = _name_and_tag(reference)
    if name == "python":
        version = re.match(r"([23])\.(\d\d?)(?!\d)", tag)
        python = (int(version[1]), int(version[2])) if version else None
        python = python if python in PYTHONS else None
        return Image(python, has_conda=False, is_bare=True, is_public=True)
    if name in _SYSTEMS:
        return Image(has_conda=False, is_bare=True, is_public=True, has_tools=True)
    if name in _CONDAS or name.startswith(_AZURE_ML + "openmpi"):
        return Image(has_conda=True, is_bare=True, is_public=True, has_tools=True)
    if name == "tensorflow/tensorflow":
        return Image(has_conda=False, is_public=True)
    if name.startswith(_MAKERS):
        # Such as acpt-pytorch-1.13-py38-cuda11.7-gpu. A lone `py3` does not say enough.
        version = re.search(r"[-/:]py3\.?(\d\d?)(?![\d.])", f"{name}:{tag}")
        return Image((3, int(version[1])) if version else None, is_public=True)
    return Image()


def _name_and_tag(reference: str) -> tuple[str, str]:
    name = reference.strip().partition("@")[0]
    for default in (
        "docker.io/",
        "index.docker.io/",
        "mcr.microsoft.com/mirror/docker/",
        "library/",
    ):
        name = name.removeprefix(default)
    name, _, tag = name.partition(":")
    return name, tag
