"""Every key of a command job. Rules, `--set`, the JSON Schema and the reference read this."""

from collections.abc import Mapping

from amlio.spec.shapes import Shape
from amlio.vocabulary.modes import ALL_MODES, DATA_TYPES, JOB_TYPES, OUTPUT_MODE_ALIASES

COPY_KEYS = ("replicas", "shards")
PATH_KEYS = ("path", *COPY_KEYS, "paths")
AMLIO_INPUT_KEYS = ("profile", *COPY_KEYS, "paths", "expect")
DISTRIBUTION_KEYS = {
    "pytorch": ("process_count_per_instance",),
    "mpi": ("process_count_per_instance",),
    "tensorflow": ("worker_count", "parameter_server_count"),
    "ray": (
        "port",
        "address",
        "include_dashboard",
        "dashboard_port",
        "head_node_additional_args",
        "worker_node_additional_args",
    ),
}


def _any(doc: str) -> Shape:
    return Shape((), doc)


def _text(doc: str, example: str = "") -> Shape:
    return Shape(("string",), doc, example)


def _choice(doc: str, *choices: str) -> Shape:
    return Shape(("string",), doc, choices=choices)


def _integer(doc: str, minimum: int, example: str = "") -> Shape:
    return Shape(("integer",), doc, example, minimum=minimum)


def _flag(doc: str) -> Shape:
    return Shape(("boolean",), doc, "true")


def _list(doc: str, example: str, each: Shape | None = None) -> Shape:
    return Shape(("array",), doc, example, each=each or _text(""))


def _map(doc: str, each: Shape, example: str = "{NAME: VALUE}") -> Shape:
    return Shape(("object",), doc, example, each=each)


def _record(doc: str, example: str, keys: Mapping[str, Shape], *required: str) -> Shape:
    return Shape(("object",), doc, example, keys=keys, required=required)


def _belongs(parent: str, *keys: str) -> dict[str, str]:
    return dict.fromkeys(keys, f"move it under `{parent}`")


_SCALAR = ("string", "number", "boolean")
_LABELS = Shape(("string", "null"))
_SET_BY_AZURE = _any("Set by Azure ML, and ignored at submission.")
_RAY_OPTION = _any("An option of a Ray cluster.")
_COMPONENT_ONLY = "remove it: only a component's inputs have this key"
_PATTERN = Shape(
    ("string", "object"),
    keys={
        "file": _text("One file."),
        "folder": _text("Every file under a folder."),
        "pattern": _text("Files that match a glob; `**` crosses folders."),
    },
)

INPUT = Shape(
    (*_SCALAR, "object"),
    "A literal value, or data.",
    "{type: uri_folder, path: ./data}",
    keys={
        "type": _choice("What the data is; `uri_folder` if omitted.", *DATA_TYPES),
        "path": _text("A local path, a URL, a storage or datastore URI, or an asset."),
        "mode": _choice("How the data reaches the node; `ro_mount` if omitted.", *ALL_MODES),
        "datastore": _text("The datastore that a local path is uploaded to."),
        "path_on_compute": _text("An absolute path on the node at which the data also appears."),
        "value": Shape(_SCALAR, "A literal value, in its long form."),
        "profile": _text("amlio: how the data is read. `amlio profiles` lists the choices."),
        "replicas": _list("amlio: copies of the same data; a rank reads one.", "[PATH, PATH]"),
        "shards": _list("amlio: different parts of the data; a rank reads one.", "[PATH, PATH]"),
        "paths": _list(
            "amlio: files, folders and patterns that make up an `mltable` input.",
            "[PATH, PATH]",
            _PATTERN,
        ),
        "expect": _record(
            "amlio: how much data there is, for estimates.",
            "{size: 2TB, files: 1300000}",
            {
                "size": Shape(("string", "number"), "Total size, such as `2TB`."),
                "files": _integer("Number of files.", 0),
                "folders": _integer("Number of folders.", 0),
            },
        ),
    },
    misplaced=dict.fromkeys(("optional", "default", "min", "max", "enum"), _COMPONENT_ONLY)
    | {"settings": "move it under `amlio`: settings hold for the whole job"},
)

OUTPUT = Shape(
    ("object", "null"),
    "Data that the job writes. Left empty, it is a folder on the default datastore.",
    "{type: uri_folder}",
    keys={
        "type": _choice("What the data is; `uri_folder` if omitted.", *DATA_TYPES),
        "path": _text("A datastore URI; `azureml/JOB/OUTPUT` on the default one if omitted."),
        "mode": _choice(
            "How the data leaves the node; `rw_mount` if omitted.", *ALL_MODES, *OUTPUT_MODE_ALIASES
        ),
        "name": _text("Registers the output as an asset of this name."),
        "version": Shape(("string", "number"), "The asset's version; the next if omitted."),
    },
    misplaced=dict.fromkeys(
        (*AMLIO_INPUT_KEYS, "path_on_compute"), "remove it: only inputs have this key"
    ),
)

AMLIO = _record(
    "amlio: options for the whole job.",
    "{profile: sequential}",
    {
        "profile": _text("A profile for the whole job, in place of the inputs' profiles."),
        "settings": _map("Data-runtime settings by short name.", Shape(_SCALAR)),
        "preflight": _flag("Check inputs, outputs and disk space before the command starts."),
        "helpers": _flag("Make `import amlio_runtime` work in the job."),
        "ignore": _list("Names of rules to silence.", "[unused-input]"),
    },
)

_ENVIRONMENT = Shape(
    ("string", "object"),
    "`azureml:NAME:VERSION`, `azureml:NAME@latest`, `file:PATH`, or a definition.",
    "azureml:NAME:VERSION",
    keys={
        "image": _text("A Docker image."),
        "conda_file": Shape(("string", "object"), "A conda file to install over the image."),
        "build": _record(
            "A Docker build context, in place of `image`.",
            "{path: docker-context}",
            {
                "path": _text("The folder to build."),
                "dockerfile_path": _text("The Dockerfile, relative to that folder."),
            },
        ),
        "os_type": _choice("The image's operating system.", "linux", "windows"),
        "datastore": _text("The datastore that a build context is uploaded to."),
        **dict.fromkeys(
            ("name", "version", "description", "tags", "properties", "inference_config", "stage"),
            _any("Passed to Azure ML as it is."),
        ),
        **dict.fromkeys(("$schema", "id", "creation_context", "latest_version"), _SET_BY_AZURE),
    },
)

_DISTRIBUTION = _record(
    "How processes are started on the nodes.",
    "{type: pytorch}",
    {
        "type": _choice("The framework.", *DISTRIBUTION_KEYS),
        "process_count_per_instance": _integer("Processes on each node (PyTorch, MPI).", 1),
        "worker_count": _integer("TensorFlow workers; one for each node if omitted.", 1),
        "parameter_server_count": _integer("TensorFlow parameter servers.", 0),
        **dict.fromkeys(DISTRIBUTION_KEYS["ray"], _RAY_OPTION),
    },
    "type",
)._replace(misplaced=_belongs("resources", "instance_count", "instance_type"))

_RESOURCES = _record(
    "The nodes that the job runs on.",
    "{instance_count: 2}",
    {
        "instance_count": _integer("Number of nodes.", 1),
        "instance_type": _text("The VM size, for serverless or Kubernetes compute."),
        "max_instance_count": _integer("Most nodes that an elastic job may use.", 1),
        "shm_size": _text("The container's shared memory, such as `2g`."),
        "docker_args": Shape(("string", "array"), "Extra arguments for `docker run`."),
        "locations": _list("Regions in which the job may run.", "[westus2]"),
        "properties": _map("Passed to the compute as they are.", _any("")),
    },
)._replace(misplaced=_belongs("distribution", "process_count_per_instance"))

_IDENTITY = _record(
    "Whose rights the job reads and writes data with.",
    "{type: user_identity}",
    {
        "type": _choice(
            "The submitter, the compute's managed identity, or the job's own token.",
            *("user_identity", "managed", "managed_identity", "aml_token"),
        ),
        "client_id": _text("Picks a managed identity by client id."),
        "object_id": _text("Picks a managed identity by object id."),
        "msi_resource_id": _text("Picks a managed identity by resource id."),
    },
    "type",
)

COMMAND_JOB = _record(
    "An Azure ML command job, with amlio's keys.",
    "",
    {
        "$schema": _any("The schema that editors check the file against."),
        "type": _choice("The kind of job; `command` if omitted.", *JOB_TYPES),
        "command": _text("The shell command, started in the code folder.", "python train.py"),
        "code": _text("The folder to upload, relative to this file."),
        "environment": _ENVIRONMENT,
        "compute": _text("`azureml:NAME`, or `local` for this machine; serverless if omitted."),
        "inputs": _map("What `${{inputs.NAME}}` stands for.", INPUT),
        "outputs": _map("What `${{outputs.NAME}}` stands for.", OUTPUT, "{model: {}}"),
        "environment_variables": _map(
            "Variables of the job's processes.", Shape((*_SCALAR, "null"))
        ),
        "distribution": _DISTRIBUTION,
        "resources": _RESOURCES,
        "identity": _IDENTITY,
        "limits": _record(
            "When Azure ML cancels the job.",
            "{timeout: 3600}",
            {"timeout": _integer("Seconds that the job may run.", 1, "7200 for two hours")},
        ),
        "queue_settings": _record(
            "How the job waits for serverless compute.",
            "{job_tier: spot}",
            {
                "job_tier": _choice("The tier.", "spot", "basic", "standard", "premium", "null"),
                "priority": _choice("The priority in the queue.", "low", "medium", "high"),
            },
        ),
        "services": _map("Interactive services, such as SSH or TensorBoard.", _any("")),
        "name": _text("The job's unique name; generated if omitted."),
        "display_name": _text("The name shown in the studio."),
        "experiment_name": _text("The experiment that the job is listed under."),
        "description": _text("Markdown shown in the studio."),
        "parent_job_name": _text("Lists the job under another."),
        "tags": _map("Labels that can be changed later.", _LABELS),
        "properties": _map("Labels that cannot be changed later.", _LABELS),
        "amlio": AMLIO,
        **dict.fromkeys(
            ("id", "status", "creation_context", "log_files", "parameters"), _SET_BY_AZURE
        ),
    },
    "command",
)._replace(
    misplaced=_belongs("resources", "instance_count", "instance_type", "shm_size", "docker_args")
    | _belongs("distribution", "process_count_per_instance")
    | _belongs("limits", "timeout")
    | _belongs("environment", "image", "conda_file")
    | _belongs("amlio", "profile", "preflight", "helpers")
)
