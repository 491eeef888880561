"""Every form that a `path` can take."""

import re
from typing import NamedTuple
from urllib.parse import unquote, urlsplit

DEFAULT_DATASTORE = "workspaceblobstore"
DATASTORE_FORM = "azureml://datastores/NAME/paths/PATH"


class Local(NamedTuple):
    path: str


class Web(NamedTuple):
    url: str


class Blob(NamedTuple):
    scheme: str
    account: str
    endpoint: str
    """The account's blob service, such as https://ACCOUNT.blob.core.windows.net."""
    container: str
    path: str
    sas: str = ""


class Datastore(NamedTuple):
    name: str
    path: str
    workspace: str = ""
    """The workspace, which only the long form of the URI names."""


class Asset(NamedTuple):
    name: str
    version: str | None = None
    label: str | None = None


class JobOutput(NamedTuple):
    job: str
    output: str
    path: str


class Other(NamedTuple):
    """Valid, but only Azure or the script can read it: a registry asset, s3://, a binding."""

    text: str


class Malformed(NamedTuple):
    reason: str
    fix: str
    corrected: str | None = None
    """The text put right, or None if more than one reading is possible."""


Location = Local | Web | Blob | Datastore | Asset | JobOutput | Other | Malformed

_WORKSPACE = (
    r"subscriptions/[^/]+/resourcegroups/[^/]+/"
    r"(?:providers/Microsoft\.MachineLearningServices/)?workspaces/(?P<workspace>[^/]+)/"
)
_DATASTORE = re.compile(
    rf"(?:{_WORKSPACE})?datastores/(?P<name>[^/]+)/paths(?:/(?P<path>.*))?", re.I | re.S
)
_ASSET_ID = re.compile(
    rf"/?{_WORKSPACE}(?:data|models|codes)/(?P<name>[^/]+)/versions/(?P<version>[^/]+)", re.I
)
_JOB_OUTPUT = re.compile(r"jobs/([^/]+)/outputs/([^/]+)(?:/paths(?:/(.*))?|/)?")
_ASSET = re.compile(r"(\w[\w.-]*)(?::([\w.+-]+)|@([\w.-]+))")
_SCHEME = re.compile(r"([A-Za-z][A-Za-z0-9+.-]+):(/*)")
_STORAGE_HOST = re.compile(r"([^.]+)\.(blob|dfs)\.(core\.[a-z0-9.]+)")
_EMULATOR_HOSTS = ("127.0.0.1", "localhost", "::1")
_STORAGE_SERVICES = {"wasbs": "blob", "wasb": "blob", "abfss": "dfs", "abfs": "dfs"}


def parse(text: str) -> Location:
    if text.startswith("${{"):
        return Other(text)
    if found := _ASSET_ID.fullmatch(text.removeprefix("azureml:")):
        return Asset(found["name"], found["version"])
    start = _SCHEME.match(text)
    if start is None:
        return _asset(text) or Local(text)
    scheme, slashes, rest = start[1].lower(), start[2], text[start.end() :]
    if scheme == "file":
        return Local(unquote("/" + rest) if len(slashes) == 3 else slashes + rest)
    if scheme == "azureml":
        return _azureml(slashes, rest)
    if scheme in (*_STORAGE_SERVICES, "http", "https"):
        if slashes != "//":
            fixed = f"{scheme}://{rest}" if "." in rest.partition("/")[0] else None
            return Malformed(f"a URI has two slashes after {scheme}:", f"write {scheme}://", fixed)
        return _storage_uri(scheme, rest) if scheme in _STORAGE_SERVICES else _url(text)
    if slashes:
        return Other(text)
    return _asset(text) or Local(text)


def as_blob(location: Location) -> Blob | None:
    """The location as blob storage. A loopback URL is read as Azurite's /ACCOUNT/CONTAINER/PATH."""
    if isinstance(location, Blob):
        return location
    if isinstance(location, Web) and (url := urlsplit(location.url)).hostname in _EMULATOR_HOSTS:
        account, container, path = [*url.path[1:].split("/", 2), "", ""][:3]
        if container:
            endpoint = f"{url.scheme}://{url.netloc}/{account}"
            return Blob(url.scheme, account, endpoint, container, unquote(path), url.query)
    return None


def store_of(location: Location) -> str | None:
    """What the location shares its bandwidth with, as far as its text shows."""
    if isinstance(location, Blob):
        return f"the account '{location.account}'"
    if isinstance(location, Datastore):
        name = f"{location.workspace}/{location.name}" if location.workspace else location.name
        return f"the datastore '{name}'"
    if isinstance(location, Local):
        return "the datastore that local paths are uploaded to"
    return None


def wasbs_uri(blob: Blob) -> str:
    """The form in which Azure ML mounts a folder, without any SAS."""
    return f"wasbs://{blob.container}@{urlsplit(blob.endpoint).netloc}/{blob.path}"


def _asset(text: str) -> Asset | None:
    found = _ASSET.fullmatch(text)
    is_drive = len(text) > 1 and text[1] == ":"
    return Asset(*found.groups()) if found and not is_drive else None


def _azureml(slashes: str, rest: str) -> Location:
    if slashes != "//":
        if _DATASTORE.fullmatch(rest):
            reason = "a datastore URI has two slashes after azureml:"
            return Malformed(reason, f"write {DATASTORE_FORM}", f"azureml://{rest}")
        if rest.lower().startswith("subscriptions/"):
            return Other(f"azureml:{slashes}{rest}")
        if found := _ASSET.fullmatch(rest):
            return Asset(*found.groups())
        if re.fullmatch(r"[\w.-]+[:@]?", rest):
            name = rest.rstrip(":@")
            fix = f"write azureml:{name}:VERSION or azureml:{name}@latest"
            return Malformed("the asset has no version", fix)
        return Malformed("this is not an asset reference", "write azureml:NAME:VERSION")
    if found := _DATASTORE.fullmatch(rest):
        return Datastore(found["name"], found["path"] or "", found["workspace"] or "")
    if found := _JOB_OUTPUT.fullmatch(rest):
        return JobOutput(found[1], found[2], found[3] or "")
    if found := re.fullmatch(r"datastores/([^/]+)/?(.*)", rest, re.S):
        return _without_paths(found[1], found[2])
    if re.match(r"(registries|locations|subscriptions|experiments|datasets|jobs)/", rest, re.I):
        return Other(f"azureml://{rest}")
    if _ASSET.fullmatch(rest):
        reason = "an asset reference has no slashes after azureml:"
        return Malformed(reason, f"write azureml:{rest}", f"azureml:{rest}")
    return Malformed("this is not an Azure ML URI", f"write {DATASTORE_FORM}")


def _without_paths(name: str, path: str) -> Malformed:
    fix = f"write {DATASTORE_FORM}"
    if name.lower() in ("paths", "path"):
        return Malformed("the URI does not name its datastore", fix)
    from difflib import SequenceMatcher

    # If `paths` is there, but misspelt or out of place, another one would lead somewhere else.
    first, *others = path.lower().split("/")
    is_there = SequenceMatcher(None, first, "paths").ratio() > 0.7 or first.startswith("path")
    is_certain = not is_there and "paths" not in others and "path" not in name.lower()
    corrected = f"azureml://datastores/{name}/paths/{path}"
    reason = "a datastore URI needs /paths/ after the datastore's name"
    return Malformed(reason, fix, corrected if is_certain and re.fullmatch(r"\w+", name) else None)


def _storage_uri(scheme: str, rest: str) -> Location:
    authority, _, path = rest.partition("/")
    container, _, host = authority.rpartition("@")
    found = _STORAGE_HOST.fullmatch(host.lower())
    if not container or "." not in host:
        form = f"{scheme}://CONTAINER@ACCOUNT.{_STORAGE_SERVICES[scheme]}.core.windows.net/PATH"
        return Malformed("the URI does not name a container and an account", f"write {form}")
    if not found:  # OneLake, or a private endpoint with a name of its own.
        return Other(f"{scheme}://{rest}")
    before, _, query = path.rpartition("?")
    path, sas = (before, query) if re.search(r"(^|&)sig=", query) else (path, "")
    return Blob(scheme, found[1], f"https://{found[1]}.blob.{found[3]}", container, path, sas)


def path_spellings(path: str) -> list[str]:
    """The path as written, and decoded: Azure ML may undo a browser's percent-encoding."""
    return list(dict.fromkeys((path, unquote(path))))


def _url(text: str) -> Location:
    try:
        url = urlsplit(text)
    except ValueError:
        url = None
    if url is None or not url.hostname:
        return Malformed("the URL has no valid host", "write https://HOST/PATH")
    found = _STORAGE_HOST.fullmatch(url.hostname)
    container, _, path = url.path[1:].partition("/")
    if not found or not container:
        return Web(text)
    endpoint = f"https://{found[1]}.blob.{found[3]}"
    return Blob(url.scheme, found[1], endpoint, container, unquote(path), url.query)
