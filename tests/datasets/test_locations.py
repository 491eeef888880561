"""A URL is never taken for a local path."""

import os
from pathlib import Path

import pytest

from amlio import datasets
from amlio.datasets import DatasetError
from tests.support.cli import amlio

URL = "az://box/out.parquet?sv=1&sig=c2VjcmV0"


@pytest.mark.parametrize(
    "arguments",
    [
        ("export", "ds", URL),
        ("unpack", "ds", URL),
        ("commit", "ds", "--add", URL),
    ],
)
def test_a_command_that_needs_a_path_refuses_a_url(packed, arguments):
    before = os.listdir()
    result = amlio("dataset", *arguments)
    assert result.status == 1 and "starts with az://" in result.stderr
    assert os.listdir() == before and "c2VjcmV0" not in result.stderr


def test_so_does_python(packed):
    with pytest.raises(DatasetError, match="materialize"):
        packed.export("memory://box/out.parquet")
    with pytest.raises(DatasetError, match="not as a Path"):
        datasets.create(Path("s3://bucket/ds"))
    assert sorted(os.listdir()) == ["ds", "images"]
