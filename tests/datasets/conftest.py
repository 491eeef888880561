import uuid

import pytest

from amlio import datasets
from tests.support.media import class_folders


@pytest.fixture
def packed():
    return datasets.pack(class_folders(), "ds")


@pytest.fixture(scope="session")
def bucket_server():
    from tests.support.buckets import Buckets

    server = Buckets()
    yield server
    server.stop()


@pytest.fixture
def buckets(sandbox, bucket_server, monkeypatch):
    variables = {
        "AWS_ENDPOINT_URL": bucket_server.url,
        "AWS_ACCESS_KEY_ID": "key",
        "AWS_SECRET_ACCESS_KEY": "secret",
        "GOOGLE_BASE_URL": bucket_server.url,
    }
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    bucket_server.reset()
    return bucket_server


@pytest.fixture
def container(sandbox, azurite, certificates, monkeypatch):
    """The URL of an empty container on Azurite."""
    monkeypatch.setenv("REQUESTS_CA_BUNDLE", str(certificates.ca_file))
    return f"{azurite.url('main')}/{azurite.container('main').container_name}"


@pytest.fixture(params=["folder", "memory", "azure", "s3", "gs"])
def location(request):
    if request.param == "azure":
        sas = request.getfixturevalue("azurite").sas("main")
        return f"{request.getfixturevalue('container')}/a/ds?{sas}"
    if request.param in ("s3", "gs"):
        return f"{request.param}://{request.getfixturevalue('buckets').bucket()}/a/ds"
    return "my [odd] 100% ds" if request.param == "folder" else f"memory://{uuid.uuid4().hex}"
