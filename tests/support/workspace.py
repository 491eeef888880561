"""An Azure ML workspace and its sign-in, as far as the real SDK needs them. Storage is Azurite."""

import json
import re
import time
import uuid
from dataclasses import dataclass
from urllib.parse import parse_qs, unquote, urlencode, urlsplit

import jwt

from tests.support import holdings, job_records

SUBSCRIPTION, GROUP, NAME = "11111111-2222-3333-4444-555555555555", "group", "workspace"
TENANT = "99999999-8888-7777-6666-555555555555"
ROOT = (
    f"/subscriptions/{SUBSCRIPTION}/resourceGroups/{GROUP}"
    f"/providers/Microsoft.MachineLearningServices/workspaces/{NAME}"
)
FLAGS = ("--subscription", SUBSCRIPTION, "-g", GROUP, "-w", NAME)
SIGN_IN = {"AZURE_TENANT_ID": TENANT, "AZURE_CLIENT_ID": "client", "AZURE_CLIENT_SECRET": "right"}
DROP = "drop the connection"
_REGISTRIES = (
    "/mferp/managementfrontend/subscriptions/s/resourceGroups/g"
    "/providers/Microsoft.MachineLearningServices/registries"
)


@dataclass
class Fault:
    request: str
    """A pattern for `METHOD path`."""
    status: object
    times: float = float("inf")
    after_acting: bool = False
    code: str = "Injected"
    spared: int = 0
    """Matching requests that are answered before it sets in."""


def error(status, code, message):
    return status, {"error": {"code": code, "message": message}}


class Workspace:
    def __init__(self, azurite):
        self.azurite = azurite
        self.blobs = azurite.container("main")
        self.datastores = dict.fromkeys(
            ("workspaceblobstore", "workspaceartifactstore"), self.blobs
        )
        self.other_datastores = {}
        """The properties of those that are not in Azurite."""
        self.sas_seconds, self.sas_hours_asked = 3600, []
        self.computes = dict.fromkeys(("cpu-cluster", "gpu-cluster"))
        """Records from `holdings` by name, or None for a bare one. None accepts any name."""
        self.region, self.identity = "eastus", None
        self.sizes, self.usages = list(holdings.SIZES), []
        self.account_regions = {}
        """By storage account. Others are in the workspace's region."""
        self.identity_based = set()
        """The names of datastores that have no credential."""
        self.shelf = self.registries = None
        """Until `register` is called, any name has a version 1, in any registry too."""
        self.page_size, self.latency = 2, 0
        self.jobs, self.assets, self.code = {}, {}, {}
        self.faults, self.requests = [], []
        self.story = [("Completed", b"")]
        """What successive polls of a job see: its status, and what is added to its log."""
        self.status = "Starting"
        self.ended = {}
        """Jobs, steps and trials that are over, by name. `end` adds one."""
        self._logs = {}

    def hold_only_what_is_registered(self):
        """By `register`, or by the SDK."""
        if self.shelf is None:
            self.shelf, self.registries = holdings.Shelf(), {"azureml": holdings.Shelf()}

    def register(self, kind, name, version, properties, registry=None):
        """Adds an asset. From then on, only those that were added exist."""
        self.hold_only_what_is_registered()
        shelf = self.registries.setdefault(registry, holdings.Shelf()) if registry else self.shelf
        shelf.add(kind, name, version, properties)

    def end(self, name, status="Failed", error=None, logs=None, parent=None, display_name=None):
        """Stores the logs, which are texts by path, and lists them in the run's details."""
        for path, text in (logs or {}).items():
            self.blobs.upload_blob(f"ExperimentRun/dcid.{name}/{path}", text, overwrite=True)
        self.ended[name] = {
            "runId": name,
            "parentRunId": parent,
            "experimentId": "3c1d7a52-6f0e-4b89-a1c4-5e2f8d9b7a60",
            "displayName": display_name,
            "status": status,
            "error": error and {"error": {"message": error}},
            "logFiles": {path: self._log_url(name, path) for path in logs or ()},
        }

    def _log_url(self, name, path):
        container = f"{_account_url('main')}/{self.blobs.container_name}"
        return f"{container}/ExperimentRun/dcid.{name}/{path}?{self.azurite.sas('main', 'r')}"

    @property
    def only_job(self):
        (job,) = self.jobs.values()
        return job

    def answer(self, method, target, headers, body):
        time.sleep(self.latency)
        url = urlsplit(target)
        path, query = unquote(url.path), {k: v[0] for k, v in parse_qs(url.query).items()}
        if path.startswith((f"/{TENANT}", "/common")):
            return self._sign_in(headers["Host"], path, parse_qs(body.decode()))
        line = f"{method} {path.replace(ROOT, '')}"
        self.requests.append(line)
        fault = next((f for f in self.faults if f.times and re.match(f.request, line)), None)
        if fault and fault.spared:
            fault.spared, fault = fault.spared - 1, None
        if fault is None or fault.after_acting:
            reply = self._act(method, path, query, json.loads(body or "null"))
            if isinstance(reply[1], list):
                reply = 200, self._page(reply[1], f"https://{headers['Host']}{url.path}", query)
        if fault is None:
            return reply
        fault.times -= 1
        return None if fault.status == DROP else error(fault.status, fault.code, "As arranged.")

    def _page(self, items, url, query):
        start = int(query.get("$skip", 0))
        end = start + int(query.get("$top", self.page_size))
        link = f"{url}?{urlencode(query | {'$skip': end})}" if end < len(items) else None
        return {"value": items[start:end], "nextLink": link}

    def _sign_in(self, host, path, form):
        base = f"https://{host}/{TENANT}"
        if not path.endswith("/token"):
            return 200, {
                "token_endpoint": f"{base}/oauth2/v2.0/token",
                "authorization_endpoint": f"{base}/oauth2/v2.0/authorize",
                "issuer": f"{base}/v2.0",
                "metadata": [],
            }
        if form["client_secret"] != ["right"]:
            return 401, {
                "error": "invalid_client",
                "error_description": "AADSTS7000215: Bad secret",
            }
        now = int(time.time())
        claims = {
            "aud": form["scope"][0].removesuffix("/.default"),
            "iss": f"https://sts.windows.net/{TENANT}/",
            "tid": TENANT,
            "oid": TENANT,
            "iat": now - 60,
            "nbf": now - 60,
            "exp": now + 3600,
        }
        token = jwt.encode(claims, "not checked, but long enough to be taken")
        return 200, {"access_token": token, "expires_in": 3600, "token_type": "Bearer"}

    def _act(self, method, path, query, body):
        if path == "/discovery":
            return 200, {"api": "https://local.api.azureml.ms"}
        if not re.search(f"{ROOT}(/|$)", path):
            found = self._outside_the_workspace(path, query)
            missing = error(404, "ResourceNotFound", f"The resource {path} was not found.")
            return missing if found is None else (200, found)
        kind, *rest = path.partition(ROOT)[2].strip("/").split("/")
        if not kind:
            properties = {"discoveryUrl": "https://local.api.azureml.ms/discovery"}
            own = {"id": ROOT, "name": NAME, "location": self.region, "identity": self.identity}
            return 200, own | {"properties": properties}
        handler = getattr(self, f"_{kind}", self._asset)
        found = handler(method, kind, rest, query, body)
        return error(404, "UserError", f"No {kind} {rest}.") if found is None else (200, found)

    def _outside_the_workspace(self, path, query):
        if re.search(r"/locations/\w+/vmSizes$", path):
            return {"value": self.sizes}
        if re.search(r"/locations/\w+/usages$", path):
            return self.usages
        if found := re.search(r"/Microsoft.Storage/storageAccounts/(\w+)$", path):
            return {"name": found[1], "location": self.account_regions.get(found[1], self.region)}
        if found := re.fullmatch(r"/registrymanagement/v1.0/registries/(.+)/discovery", path):
            if self.registries is not None and found[1] not in self.registries:
                return None
            where = {"subscriptionId": "s", "resourceGroup": "g", "registryName": found[1]}
            return where | {"primaryRegionResourceProviderUri": "https://local.api.azureml.ms/"}
        if path.startswith(_REGISTRIES):
            registry, kind, *rest = path.removeprefix(f"{_REGISTRIES}/").split("/")
            if self.registries is None:
                return self._asset("GET", kind, rest, query, None)
            return self.registries[registry].answer(f"azureml://registries/{registry}", kind, rest)
        return None

    def _jobs(self, method, kind, rest, query, body):
        if not rest:
            start, names = int(query.get("skip", 0)), list(reversed(self.jobs))
            page = [self._jobs("GET", kind, [name], {}, None) for name in names[start : start + 2]]
            link = f"https://management.azure.com{ROOT}/jobs?skip={start + 2}"
            return {"value": page, "nextLink": link if start + 2 < len(names) else None}
        name = rest[0]
        if rest[1:] == ["cancel"]:
            self.status = "Canceled"
        if method == "PUT":
            # Like the service, it takes a repeated PUT as an update.
            self.jobs[name] = body["properties"]
        if self.ended.get(name, {}).get("parentRunId"):
            # The SDK knows a pipeline's step by its lack of properties.
            return _resource(f"jobs/{name}", None)
        if name not in self.jobs:
            return None
        record = job_records.as_recorded(ROOT, name, self.jobs[name])
        return _resource(f"jobs/{name}", record | {"status": self.status})

    def _rundata(self, method, kind, rest, query, body):
        return {"runMetadata": {"outputs": {}}}

    def _runs(self, method, kind, rest, query, body):
        if rest[1:] == ["children"]:
            return {"value": [run for run in self.ended.values() if run["parentRunId"] == rest[0]]}
        if rest[0] in self.ended:
            return self.ended[rest[0]]
        status, text = self.story.pop(0) if len(self.story) > 1 else self.story[0]
        if len(self.story) == 1 and status == self.story[0][0]:
            self.story[0] = status, b""
        log = self._logs[rest[0]] = self._logs.get(rest[0], b"") + text
        blob = f"ExperimentRun/dcid.{rest[0]}/user_logs/std_log.txt"
        self.blobs.upload_blob(blob, log, overwrite=True)
        url = self._log_url(rest[0], "user_logs/std_log.txt")
        failure = {"error": {"message": "The script exited with status 7."}}
        return {
            "status": status,
            "logFiles": {"user_logs/std_log.txt": url} if log else {},
            "error": failure if status == "Failed" else None,
        }

    def _computes(self, method, kind, rest, query, body):
        def compute(name):
            bare = {"properties": {"computeType": "AmlCompute", "properties": {}}}
            record = (self.computes or {}).get(name) or bare
            return _resource(f"computes/{name}", None) | {"location": self.region} | record

        if not rest:
            return list(map(compute, self.computes))
        return compute(rest[0]) if self.computes is None or rest[0] in self.computes else None

    def _datastores(self, method, kind, rest, query, body):
        if not rest:
            names = [*self.datastores, *self.other_datastores]
            names = ["workspaceblobstore"] if "isDefault" in query else names
            return [self._datastores(method, kind, [name], {}, None) for name in names]
        if rest[0] in self.other_datastores:
            return _resource(f"datastores/{rest[0]}", self.other_datastores[rest[0]])
        container = self.datastores.get(rest[0])
        if container is None:
            return None
        if rest[1:] == ["listSecrets"]:
            self.sas_hours_asked.append((body or {}).get("expireAfterHours"))
            token = self.azurite.sas(container.account_name, seconds=self.sas_seconds)
            return {"secretsType": "Sas", "sasToken": token}
        properties = {
            "datastoreType": "AzureBlob",
            "isDefault": rest[0] == "workspaceblobstore",
            "accountName": container.account_name,
            "containerName": container.container_name,
            "endpoint": "core.windows.net",
            "protocol": "https",
            "credentials": {
                "credentialsType": "None" if rest[0] in self.identity_based else "AccountKey"
            },
        }
        return _resource(f"datastores/{rest[0]}", properties)

    def _codes(self, method, kind, rest, query, body):
        if "hash" in query:
            codes = (each for key, each in self.assets.items() if key.startswith("codes/"))
            same = [
                c for c in codes if c["properties"]["properties"]["hash_sha256"] == query["hash"]
            ]
            return {"value": same}
        if rest[-1] == "startPendingUpload":
            container = self.code[rest[0]] = self.azurite.container("main")
            uri = f"{_account_url('main')}/{container.container_name}"
            credential = {"credentialType": "SAS", "sasUri": f"{uri}?{self.azurite.sas('main')}"}
            reference = {"blobUri": uri, "credential": credential}
            return {"blobReferenceForConsumption": reference, "pendingUploadId": str(uuid.uuid4())}
        return self._asset(method, kind, rest, query, body)

    def _asset(self, method, kind, rest, query, body):
        """Environments, components, data and models."""
        key = "/".join([kind, *rest])
        if method == "PUT":
            self.assets[key] = _resource(key, body["properties"])
            if self.shelf and len(rest) == 3 and not body["properties"].get("isAnonymous"):
                self.shelf.add(kind, rest[0], rest[2], body["properties"])
        if key in self.assets or kind == "codes":
            return self.assets.get(key)
        if self.shelf:
            return self.shelf.answer(ROOT, kind, rest)
        if len(rest) == 1:
            return _resource(key, {"latestVersion": "1", "dataType": "uri_folder"})
        stub = {
            "environments": {"image": "team.azurecr.io/anything"},
            "components": {
                "componentSpec": {
                    "type": "command",
                    "name": rest[0],
                    "version": "1",
                    "command": "ls",
                    "environment": "azureml:env:1",
                }
            },
        }.get(kind, {"dataType": "uri_folder", "dataUri": "https://a.example/data"})
        version = _resource(f"{kind}/{rest[0]}/versions/1", stub | {"isAnonymous": False})
        return {"value": [version]} if len(rest) == 2 else version


def _account_url(account):
    return f"https://{account}.blob.core.windows.net"


def _resource(key, properties):
    return holdings.resource(ROOT, key, properties)
