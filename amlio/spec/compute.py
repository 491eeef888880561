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

    type = choice("The framework.", *KEYS_BY_TYPE)
    process_count_per_instance = integer("Processes on each node (PyTorch, MPI).", 1)
    worker_count = integer("TensorFlow workers; one for each node if omitted.", 1)
    parameter_server_count = integer("TensorFlow parameter servers.", 0)
    port = integer("The port of Ray's head node.")
    address = text("The address of Ray's head node.")
    include_dashboard = flag("Whether Ray starts its dashboard.")
    dashboard_port = integer("The port of Ray's dashboard.")
    head_node_additional_args = text("More arguments for `ray start` on the head node.")
    worker_node_additional_args = text("More arguments for `ray start` on the other nodes.")


class Resources(Record):
    MISPLACED = belongs_under("distribution", "process_count_per_instance")

    instance_count = integer("Number of nodes.", 1)
    instance_type = text("The VM size, for serverless or Kubernetes compute.")
    max_instance_count = integer("Most nodes that an elastic job may use.", 1)
    shm_size = text("The container's shared memory, such as `2g`.")
    docker_args = any_of(("string", "array"), "Extra arguments for `docker run`.", each=TEXT)
    locations = items("Regions in which the job may run.", "[westus2]")
    properties = mapping("Passed to the compute as they are.")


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
        "The submitter, the compute's managed identity, or the job's own token.", *KEYS_BY_TYPE
    )
    client_id = text("Picks a managed identity by client id.")
    object_id = text("Picks a managed identity by object id.")
    msi_resource_id = text("Picks a managed identity by resource id.")


class Limits(Record):
    MISPLACED = OTHER_TIMEOUTS

    timeout = integer("Seconds that the job may run.", 1, example="7200 for two hours")


class QueueSettings(Record):
    job_tier = choice("The tier.", "spot", "basic", "standard", "premium", "null")
    priority = choice("The priority in the queue.", "low", "medium", "high")


class Service(Record):
    KEYS_BY_TYPE = {
        "ssh": ("ssh_public_keys",),
        "tensor_board": ("log_dir",),
        "jupyter_lab": (),
        "vs_code": (),
    }

    type = choice("Which service.", *KEYS_BY_TYPE, "custom", "tracking", "studio")
    port = integer("The port that it listens on.")
    nodes = text("`all`, to run it on every node.", form=Form("all", "write all, or remove it"))
    ssh_public_keys = text("Who may sign in over SSH.")
    log_dir = text("The folder that TensorBoard reads.")
    properties = mapping("Passed to the service as they are.")
    endpoint = set_by_azure()
    status = set_by_azure()
    error_message = set_by_azure()


class AmlioOptions(Record):
    profile = text("A profile for the whole job, in place of the inputs' profiles.")
    settings = mapping("Data-runtime settings by short name.", Shape(SCALAR))
    preflight = flag("Check inputs, outputs and disk space before the command starts.")
    helpers = flag("Make `import amlio_runtime` work in the job.")
    ignore = items("Names of rules to silence.", "[unused-input]")


class HasOptions(Record):
    amlio = record(AmlioOptions, "amlio: options for the whole job.", "{profile: sequential}")


class HasNodes(Record):
    resources = record(Resources, "The nodes that the job runs on.", "{instance_count: 2}")
    queue_settings = record(
        QueueSettings, "How the job waits for serverless compute.", "{job_tier: spot}"
    )


class HasProcesses(HasNodes):
    variables = mapping(
        "Variables of the job's processes.", Shape((*SCALAR, "null")), key="environment_variables"
    )
    distribution = record(
        Distribution, "How processes are started on the nodes.", "{type: pytorch}"
    )


class HasLimits(Record):
    limits = record(Limits, "When Azure ML cancels the job.", "{timeout: 3600}")


class HasIdentity(Record):
    identity = record(
        Identity, "Whose rights the job reads and writes data with.", "{type: user_identity}"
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
