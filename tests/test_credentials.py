"""Copying files and opening a dataset get into a storage account in the same way."""

import pytest

from amlio.vocabulary.locations import Blob
from amlio.workspace.credentials import may_sign_in, secret_for
from tests.support.azurite import KEY
from tests.support.cli import amlio, write

WRONG_KEY = "d3Jvbmcga2V5"
WAYS_IN = {
    "key": "AZURE_STORAGE_ACCOUNT=main AZURE_STORAGE_KEY={key}",
    "obstores-names": "AZURE_STORAGE_ACCOUNT_NAME=main AZURE_STORAGE_ACCOUNT_KEY={key}",
    "sas": "AZURE_STORAGE_ACCOUNT=main AZURE_STORAGE_SAS_TOKEN={sas}",
    "key-in-a-string": "AZURE_STORAGE_CONNECTION_STRING=AccountName=main;AccountKey={key}",
    "sas-in-a-string": "AZURE_STORAGE_CONNECTION_STRING="
    "AccountName=main;SharedAccessSignature={sas}",
}


@pytest.fixture
def container(sandbox, azurite, certificates, monkeypatch):
    monkeypatch.setenv("REQUESTS_CA_BUNDLE", str(certificates.ca_file))
    write("files/a.txt", "a")
    return f"{azurite.url('main')}/{azurite.container('main').container_name}"


def both_write_to(container, query=""):
    for command in (["replicate"], ["dataset", "pack"]):
        result = amlio(*command, "files", f"{container}/{command[0]}{query}")
        assert result.status == 0, result.stderr


@pytest.mark.parametrize("way", WAYS_IN)
def test_both_take_a_secret_from_the_environment(container, azurite, monkeypatch, way):
    for variable in WAYS_IN[way].format(key=KEY, sas=azurite.sas("main")).split():
        monkeypatch.setenv(*variable.split("=", 1))
    both_write_to(container)


def test_the_sas_of_a_url_comes_before_the_environment(container, azurite, monkeypatch):
    monkeypatch.setenv("AZURE_STORAGE_ACCOUNT", "main")
    monkeypatch.setenv("AZURE_STORAGE_ACCOUNT_KEY", WRONG_KEY)
    both_write_to(container, f"?{azurite.sas('main')}")


def test_another_accounts_key_does_not_replace_the_sign_in(proxy, container, monkeypatch):
    monkeypatch.setenv("AZURE_STORAGE_ACCOUNT", "east1")
    monkeypatch.setenv("AZURE_STORAGE_ACCOUNT_KEY", WRONG_KEY)
    both_write_to(container)


def test_a_secret_or_a_token_goes_only_where_it_belongs(monkeypatch):
    blob = Blob("http", "main", "http://127.0.0.1:9/main", "container", "")
    monkeypatch.setenv("AZURE_STORAGE_SAS_TOKEN", "sv=1&sig=of-no-named-account")
    assert secret_for(blob) is None and not may_sign_in(blob)


def test_a_dataset_takes_obstores_key_where_no_account_is_named(container, monkeypatch):
    monkeypatch.setenv("AZURE_STORAGE_ACCOUNT_KEY", KEY)
    assert amlio("dataset", "pack", "files", f"{container}/packed").status == 0
