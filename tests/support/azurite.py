"""Runs the real Azurite on loopback, over TLS, with several accounts."""

import base64
import os
import re
import shutil
import subprocess
import uuid
from datetime import datetime, timedelta, timezone

from azure.storage.blob import BlobServiceClient, generate_account_sas

from tests.support.components import NODE_MODULES

ACCOUNTS = ("main", "east1", "east2", "east3", "east4")
KEY = base64.b64encode(b"a key for tests only").decode()
PROGRAM = NODE_MODULES / "azurite/dist/src/blob/main.js"


def is_installed():
    return PROGRAM.exists() and shutil.which("node")


class Azurite:
    def __init__(self, certificates):
        self._ca = str(certificates.ca_file)
        options = "--inMemoryPersistence --disableTelemetry --skipApiVersionCheck --silent --loose"
        tls = ["--oauth", "basic", "--cert", certificates.pem_file, "--key", certificates.pem_file]
        self._process = subprocess.Popen(
            ["node", PROGRAM, "--blobPort", "0", *options.split(), *tls],
            env={
                "PATH": os.environ["PATH"],
                "AZURITE_ACCOUNTS": ";".join(f"{name}:{KEY}" for name in ACCOUNTS),
                "NODE_EXTRA_CA_CERTS": self._ca,
            },
            cwd=certificates.ca_file.parent,
            stdout=subprocess.PIPE,
            text=True,
        )
        lines = (re.search(r"listens on \S+:(\d+)", line) for line in self._process.stdout)
        self.port = int(next(filter(None, lines))[1])

    def stop(self):
        self._process.kill()
        self._process.communicate()

    def service(self, account):
        credential = {"account_name": account, "account_key": KEY}
        return BlobServiceClient(self.url(account), credential, connection_verify=self._ca)

    def url(self, account):
        return f"https://127.0.0.1:{self.port}/{account}"

    def container(self, account, files=None, name=None, public=False):
        client = self.service(account).create_container(
            name or f"c{uuid.uuid4().hex}", public_access="container" if public else None
        )
        for blob, content in (files or {}).items():
            client.upload_blob(blob, content)
        return client

    def sas(self, account, permission="rwdlac", seconds=86_400):
        expiry = datetime.now(timezone.utc) + timedelta(seconds=seconds)
        return generate_account_sas(account, KEY, "sco", permission, expiry)


def contents(container, prefix=""):
    names = container.list_blob_names(name_starts_with=prefix or None)
    return {name[len(prefix) :]: container.download_blob(name).readall() for name in names}
