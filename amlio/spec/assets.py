"""Environments and data assets, and the keys that all assets share."""

from functools import cached_property

from amlio.spec.fields import (
    TEXT,
    any_of,
    choice,
    integer,
    items,
    mapping,
    record,
    schema_address,
    set_by_azure,
    text,
    text_or_empty,
    text_or_none,
)
from amlio.spec.local_paths import LocalPath, data_paths, environment_paths
from amlio.spec.records import Field, Record, Spec
from amlio.spec.shapes import Form, Shape

IMAGE_WITH_CONDA = "mcr.microsoft.com/azureml/openmpi4.1.0-ubuntu22.04"


class _AutoDelete(Record):
    condition = choice(
        "Whether the age counts from the asset's creation or from its last use.",
        "created_greater_than",
        "last_accessed_greater_than",
    )
    value = text("The age at which the asset is deleted, such as `30d`.")


class Asset(Spec):
    schema = schema_address()
    name = text("The name to register it under.", "NAME")
    version = any_of(
        ("string", "number", "boolean"), "The version to register. The default is the next one."
    )
    description = text("A description in Markdown, which the studio shows.")
    tags = mapping("Tags, as names and values. You can change them later.")
    auto_delete_setting = record(
        _AutoDelete, "When Azure ML deletes the asset automatically.", "{value: 30d}"
    )
    id = set_by_azure()
    creation_context = set_by_azure()
    latest_version = set_by_azure()


class Build(Record):
    MISPLACED = {"local_path": "`local_path` is retired: write `path: FOLDER`"}

    path = text("The folder that holds the Docker build context.")
    dockerfile_path = text("The path of the Dockerfile within the build context.")

    @property
    def dockerfile(self) -> str:
        """The Dockerfile's path within the build context."""
        return (self.dockerfile_path or "Dockerfile").lstrip("/")


class _Route(Record):
    REQUIRED = ["port", "path"]

    port = integer("The port of the route.", example="8080")
    path = text("The path of the route's URL.", "/")


class _InferenceConfig(Record):
    REQUIRED = ["liveness_route", "readiness_route", "scoring_route"]

    liveness_route = record(
        _Route, "The route that tells whether the server is running.", "{port: 8080, path: /}"
    )
    readiness_route = record(
        _Route, "The route that tells whether the server is ready.", "{port: 8080, path: /}"
    )
    scoring_route = record(
        _Route, "The route that takes scoring requests.", "{port: 8080, path: /score}"
    )


class Environment(Asset):
    """An environment: a definition, or the name of a registered one."""

    KIND = "environment"
    MISPLACED = {
        "docker": "`docker` is retired: write `image: NAME`, or `build: {path: FOLDER}`",
        "path": "write `build: {path: FOLDER}`",
        **dict.fromkeys(
            ("channels", "dependencies"), "move it to a conda file, or under `conda_file`"
        ),
    }

    image = text("A Docker image.")
    conda_file = any_of(
        ("string", "object"), "A conda file, whose packages are installed on top of the image."
    )
    build = record(Build, "A Docker build context, in place of `image`.", "{path: docker-context}")
    os_type = choice("The image's operating system.", "linux", "windows")
    datastore = text("The datastore that a build context is uploaded to.")
    inference_config = record(
        _InferenceConfig, "The routes of an inference server in the image.", ""
    )
    intellectual_property = set_by_azure()

    @property
    def reference(self) -> str | None:
        """The text that stands in place of a definition."""
        return text_or_none(self.spot.value)

    @cached_property
    def local_paths(self) -> list[LocalPath]:
        return list(environment_paths(self.spot.route, self.spot.written))


class EnvironmentFile(Environment):
    """An Azure ML environment."""

    REQUIRED = ["name"]


def environment_field(*, or_null: bool = False) -> Field[Environment]:
    return record(
        Environment,
        "The environment: `azureml:NAME:VERSION`, `azureml:NAME@latest`, `file:PATH`, or its keys.",
        "azureml:NAME:VERSION",
        or_text=Shape(("string", "null")) if or_null else TEXT,
    )


class HasCode(Record):
    code = text("The folder to upload, relative to this file.")
    environment = environment_field()


class HasCommand(HasCode):
    command = text_or_empty(
        "The shell command to run. It starts in the code folder.", "python train.py"
    )


class _ImportSource(Record):
    REQUIRED = ["type", "connection"]
    KEYS_BY_TYPE = {
        "database": ("query", "table_name", "stored_procedure", "stored_procedure_params"),
        "file_system": ("path",),
    }

    type = choice("The type of the source.", *KEYS_BY_TYPE)
    connection = text("The workspace's connection to the source.", "azureml:NAME")
    query = text("The SQL that selects the rows.")
    table_name = text("The table to import.")
    stored_procedure = text("The stored procedure to call.")
    stored_procedure_params = items(
        "The parameters of the stored procedure.", "[{name: a, value: b}]", Shape(("object",))
    )
    path = text("The files to import.")


class DataAsset(Asset):
    """An Azure ML data asset."""

    KIND = "data"
    REQUIRED = ["name", "path"]
    MISPLACED = {
        **dict.fromkeys(("local_path", "paths"), "this key is retired: write `path: PATH`"),
        **dict.fromkeys(("profile", "replicas", "shards", "mode"), "move it to a job's input"),
    }

    type = text(
        "`uri_file`, `uri_folder` or `mltable`. The default is `uri_folder`.",
        form=Form("uri_file|uri_folder|mltable", "use uri_file, uri_folder or mltable"),
    )
    path = text("A local path, a URL, or a storage or datastore URI.", "./data")
    datastore = text("The datastore that a local path is uploaded to.")
    source = record(
        _ImportSource, "Where `az ml data import` fetches the data from.", "{type: database}"
    )
    properties = set_by_azure()

    @cached_property
    def local_paths(self) -> list[LocalPath]:
        return list(data_paths((), {"path": self.at("path").written}))
