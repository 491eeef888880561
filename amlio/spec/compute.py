"""The parts of a job that say where it runs, as whom, and for how long."""

from amlio.spec.fields import (
    SCALAR,
    TEXT,
    any_of,
    belongs_under,
    choice,
    flag,
    integer,
    items,
    mapping,
    record,
    records,
    set_by_azure,
    text,
)
from amlio.spec.records import Record
from amlio.spec.shapes import Form, Shape

_IN_SECONDS = "write `limits: {timeout: SECONDS}`; limits.timeout counts seconds"
OTHER_TIMEOUTS = dict.fromkeys(
    (
        *("timeoutInMinutes", "timeout_in_minutes", "timeout_minutes", "timeout-minutes"),
        *("timeout_seconds", "max_run_duration_seconds", "maxRunDurationSeconds"),
    ),
    _IN_SECONDS,
)
"""What other tools, and the first SDK, call `limits.timeout`."""


class Distribution(Record):
    REQUIRED = ["type"]
    KEYS_BY_TYPE = {
        "pytorch": ("process_count_per_instance",),
        "mpi": ("process_count_per_instance",),
        "tensorflow": ("worker_count", "parameter_server_count"),
        "ray": (
            *("port", "address", "include_dashboard", "dashboard_port"),
            *("head_node_additional_args", "worker_node_additional_args"),
        ),
    }
    MISPLACED = belongs_under("resources", "instance_count", "instance_type")

    type = choice("The framework that starts the processes.", *KEYS_BY_TYPE)
    process_count_per_instance = integer(
        "The number of processes on each node, for PyTorch and MPI.", 1
    )
    worker_count = integer("The number of TensorFlow workers. The default is one for each node.", 1)
    parameter_server_count = integer("The number of TensorFlow parameter servers.", 0)
    port = integer("The port of Ray's head node.")
    address = text("The address of Ray's head node.")
    include_dashboard = flag("Whether Ray starts its dashboard.")
    dashboard_port = integer("The port of Ray's dashboard.")
    head_node_additional_args = text("More arguments for `ray start` on the head node.")
    worker_node_additional_args = text("More arguments for `ray start` on the other nodes.")


class Resources(Record):
    MISPLACED = belongs_under("distribution", "process_count_per_instance")

    instance_count = integer("The number of nodes.", 1)
    instance_type = text("The VM size, for serverless or Kubernetes compute.")
    max_instance_count = integer("The largest number of nodes that an elastic job may use.", 1)
    shm_size = text("The size of the container's shared memory, such as `2g`.")
    docker_args = any_of(("string", "array"), "Extra arguments for `docker run`.", each=TEXT)
    locations = items("The regions in which the job may run.", "[westus2]")
    properties = mapping("Extra properties, which are passed to the compute unchanged.")


class Identity(Record):
    REQUIRED = ["type"]
    KEYS_BY_TYPE = {
        "user_identity": (),
        **dict.fromkeys(
            ("managed", "managed_identity"), ("client_id", "object_id", "msi_resource_id")
        ),
        "aml_token": (),
    }

    type = choice(
        "Whether the job acts as you, as the compute's managed identity, or with its own token.",
        *KEYS_BY_TYPE,
    )
    client_id = text("The client ID of the managed identity to use.")
    object_id = text("The object ID of the managed identity to use.")
    msi_resource_id = text("The resource ID of the managed identity to use.")


class Limits(Record):
    MISPLACED = OTHER_TIMEOUTS

    timeout = integer("How long the job may run, in seconds.", 1, example="7200 for two hours")


class QueueSettings(Record):
    job_tier = choice(
        "The tier of the nodes. `spot` nodes cost less, and may be evicted.",
        "spot",
        "basic",
        "standard",
        "premium",
        "null",
    )
    priority = choice("The job's priority in the queue.", "low", "medium", "high")


class Service(Record):
    KEYS_BY_TYPE = {
        "ssh": ("ssh_public_keys",),
        "tensor_board": ("log_dir",),
        "jupyter_lab": (),
        "vs_code": (),
    }

    type = choice("The type of the service.", *KEYS_BY_TYPE, "custom", "tracking", "studio")
    port = integer("The port that the service listens on.")
    nodes = text(
        "Write `all` to run the service on every node.", form=Form("all", "write all, or remove it")
    )
    ssh_public_keys = text("The public keys that may sign in over SSH.")
    log_dir = text("The folder that TensorBoard reads.")
    properties = mapping("Extra properties, which are passed to the service unchanged.")
    endpoint = set_by_azure()
    status = set_by_azure()
    error_message = set_by_azure()


class AmlioOptions(Record):
    profile = text("A profile for the whole job. It replaces the profiles of the inputs.")
    settings = mapping(
        "Data runtime settings, by the short names that `amlio profiles --settings` lists.",
        Shape(SCALAR),
    )
    preflight = flag(
        "Whether the node checks inputs, outputs and disk space before the command starts."
    )
    helpers = flag("Whether the job's scripts can `import amlio_runtime`.")
    ignore = items("The names of the rules to silence.", "[unused-input]")


class HasOptions(Record):
    amlio = record(AmlioOptions, "amlio: options for the whole job.", "{profile: sequential}")


class HasNodes(Record):
    resources = record(Resources, "The nodes that the job runs on.", "{instance_count: 2}")
    queue_settings = record(
        QueueSettings, "The job's tier and priority on serverless compute.", "{job_tier: spot}"
    )


class HasProcesses(HasNodes):
    variables = mapping(
        "The environment variables of the job's processes.",
        Shape((*SCALAR, "null")),
        key="environment_variables",
    )
    distribution = record(
        Distribution, "How processes are started on the nodes.", "{type: pytorch}"
    )


class HasLimits(Record):
    limits = record(
        Limits, "The time limit after which Azure ML cancels the job.", "{timeout: 3600}"
    )


class HasIdentity(Record):
    identity = record(
        Identity, "The identity with which the job reads and writes data.", "{type: user_identity}"
    )


class HasServices(Record):
    services = records(
        Service, "Interactive services, such as SSH or TensorBoard.", "{lab: {type: jupyter_lab}}"
    )


MISPLACED_IN_A_COMMAND = {
    **belongs_under("resources", "instance_count", "instance_type", "shm_size", "docker_args"),
    **belongs_under("distribution", "process_count_per_instance"),
    **belongs_under("limits", "timeout"),
    **belongs_under("environment", "image", "conda_file"),
    **belongs_under("amlio", "profile", "preflight", "helpers"),
    **OTHER_TIMEOUTS,
}
