import gc
import os
import shutil
import subprocess
from importlib.util import find_spec

import pytest
from hypothesis import HealthCheck, settings

from amlio.mounts.data_runtime import missing_part
from amlio.system.cores import cores
from amlio.system.mount_table import mounts_under, unmount_under
from amlio.workspace.credentials import default_credential
from tests.support import azurite as azurite_support
from tests.support.components import REPOSITORY, require
from tests.support.pipelines import parts, send  # noqa: F401 (fixtures)
from tests.support.proxy import Certificates, Proxy
from tests.support.workspace import GROUP, NAME, SIGN_IN, SUBSCRIPTION, Workspace

collect_ignore = ["cases", "code-cases", "fixtures", "support"]
settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


def pytest_configure():
    """With the frameworks loaded, Python's default spends a fifth of the time on collections."""
    gc.set_threshold(50_000, 20, 20)


def pytest_collection_finish():
    gc.freeze()


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_auto_num_workers():
    """Many tests wait for a server or a job, so one more worker keeps the cores busy."""
    return cores() + 1


@pytest.fixture(autouse=True)
def sandbox(tmp_path, monkeypatch):
    isolate(tmp_path, monkeypatch)


def isolate(tmp_path, monkeypatch):
    """An empty working folder and home, no sign-in, and no way out to the network."""
    for name in os.environ:
        if name.upper().startswith(
            ("AZURE", "AMLIO_HOME", "AWS_", "GOOGLE_", "MLFLOW_", "VIRTUAL_ENV", "CONDA_PREFIX")
        ) or name.upper().endswith("_PROXY"):
            monkeypatch.delenv(name)
    variables = {
        "AMLIO_HOME": tmp_path / "home",
        "AZURE_CONFIG_DIR": tmp_path / "az",
        "AZURE_TOKEN_CREDENTIALS": "EnvironmentCredential",  # Never managed identity.
        "AWS_EC2_METADATA_DISABLED": "true",
        "NO_GCE_CHECK": "true",
        "MLFLOW_DISABLE_TELEMETRY": "true",
        "RAY_USAGE_STATS_ENABLED": "0",
        "AMLIO_NO_MOUNT": "1",  # A mount takes a second; the `mounts` fixture turns them on.
        "OMP_NUM_THREADS": "1",  # PyTorch's threads spin, and crawl when ranks share few cores.
        "HTTP_PROXY": "http://127.0.0.1:9",
        "HTTPS_PROXY": "http://127.0.0.1:9",
        "NO_PROXY": "127.0.0.1,localhost",
        "PYTHONPATH": REPOSITORY,
    }
    for name, value in variables.items():
        monkeypatch.setenv(name, str(value))
    (tmp_path / "work").mkdir()
    monkeypatch.chdir(tmp_path / "work")
    default_credential.cache_clear()


@pytest.fixture
def home(tmp_path):
    return tmp_path / "home"


@pytest.fixture
def mounts(sandbox, monkeypatch, tmp_path):
    """The real data runtime, with FUSE. No test may leave a mount behind."""
    monkeypatch.delenv("AMLIO_NO_MOUNT")
    require(find_spec("mltable"), "the data runtime (the extra `mount`)")
    if not os.access("/dev/fuse", os.R_OK | os.W_OK):
        pytest.skip("this system gives no access to FUSE")
    require(missing_part() is None, "FUSE's programs and library")
    yield
    left = mounts_under(tmp_path)
    unmount_under(tmp_path)
    assert left == []


@pytest.fixture(params=["copies", "mounts"])
def delivery(request):
    """Runs a test both ways."""
    if request.param == "mounts":
        request.getfixturevalue("mounts")
    return request.param


@pytest.fixture(scope="session")
def certificates(tmp_path_factory):
    return Certificates(tmp_path_factory.mktemp("certificates"))


@pytest.fixture(scope="session")
def azurite(certificates):
    require(azurite_support.is_installed(), "Azurite (run `make test`, with Node.js installed)")
    server = azurite_support.Azurite(certificates)
    yield server
    server.stop()


@pytest.fixture
def proxy(sandbox, certificates, azurite, monkeypatch):
    server = Proxy(certificates, azurite.port, Workspace(azurite))
    for name, value in (server.environment | SIGN_IN).items():
        monkeypatch.setenv(name, value)
    yield server
    server.stop()
    assert server.refused == [], "something tried to reach another host"


@pytest.fixture
def workspace(proxy):
    return proxy.workspace


@pytest.fixture
def store(workspace):
    """The datastore that `folder_input` names, with a file at its path."""
    workspace.datastores["store"] = workspace.azurite.container("main", {"data/a": b"1"})


@pytest.fixture
def client(workspace):
    """The stock SDK, with nothing of amlio's in the way."""
    from azure.ai.ml import MLClient
    from azure.identity import EnvironmentCredential

    options = {"show_progress": False, "enable_telemetry": False}
    return MLClient(EnvironmentCredential(), SUBSCRIPTION, GROUP, NAME, **options)


@pytest.fixture(params=["bash", "dash", "busybox"], scope="module")
def shell(request, tmp_path_factory):
    program = shutil.which(request.param)
    require(program, request.param)
    if request.param != "busybox":
        return program
    folder = tmp_path_factory.mktemp("busybox")
    subprocess.run([program, "--install", "-s", folder], check=True)
    return str(folder / "sh")
