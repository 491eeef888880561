"""The keys of parallel and Spark work. amlio checks them, and changes nothing in them."""

from amlio.spec.assets import HasCode, environment_field
from amlio.spec.fields import NOT_NULL, choice, integer, items, mapping, record, text
from amlio.spec.records import Field, Record
from amlio.spec.shapes import Form, Shape

_VERSION = Form(r"\d+(\.\d+)*", 'write a version such as "3.4"')


class _Task(HasCode):
    REQUIRED = ["type", "environment"]
    IS_LENIENT = True

    type = choice("The type of the task.", "run_function", "model", "function")
    entry_script = text("The script that defines `init` and `run`.")
    program_arguments = text("The script's arguments.")
    model = text("The model to run, if the task's type is `model`.")
    append_row_to = text("The output that collects what `run` returns.")


class _Retries(Record):
    IS_LENIENT = True

    timeout = integer("How long one call of `run` may take, in seconds.")
    max_retries = integer("How many times a failed mini-batch is tried again.")


class ParallelWork(Record):
    task = record(_Task, "What runs on each mini-batch.", "{type: run_function}")
    input_data = text("The input that is split into mini-batches.")
    mini_batch_size = text(
        "The size of each mini-batch: a number of files, or a size such as `10mb`.",
        form=Form(r"\d+([kKmMgG][bB])*", 'write a number of files, or a size such as "10mb"'),
    )
    partition_keys = items(
        "The columns by which the input is split, in place of a size.", "[store]"
    )
    max_concurrency_per_instance = integer("The number of processes on each node.")
    error_threshold = integer("How many items may fail. -1 allows any number.")
    mini_batch_error_threshold = integer("How many mini-batches may fail. -1 allows any number.")
    retry_settings = record(_Retries, "What happens when a mini-batch fails.", "{max_retries: 2}")
    logging_level = choice("How much is logged.", "DEBUG", "INFO", "WARNING")


class SparkEntry(Record):
    REQUIRED = ["file"]
    MISPLACED = {"class_name": "Azure ML runs only Python on Spark: write `file: main.py`"}

    file = text("The Python file to run.", "main.py")


class SparkResources(Record):
    REQUIRED = ["instance_type", "runtime_version"]

    instance_type = choice(
        "The VM size.", *(f"standard_e{cores}s_v3" for cores in (4, 8, 16, 32, 64))
    )
    runtime_version = Field(
        Shape(("string", "number"), "The version of Spark.", '"3.4"', form=_VERSION),
        lambda spot: spot.value,
    )


class SparkWork(Record):
    code = text("The folder to upload, relative to this file.")
    entry = record(SparkEntry, "What Spark runs.", "{file: main.py}")
    args = text("The script's arguments.")
    conf = mapping("Spark's settings.", NOT_NULL)
    py_files = items("Files to put on the Python path.", "[utils.zip]")
    jars = items("JAR files to put on the class path.", "[library.jar]")
    files = items("Files to put in each executor's working folder.", "[lookup.txt]")
    archives = items("Archives to unpack in each executor's working folder.", "[data.zip]")
    environment = environment_field(or_null=True)


class HasSparkResources(Record):
    resources = record(
        SparkResources,
        "The nodes of serverless Spark, in place of `compute`.",
        '{instance_type: standard_e4s_v3, runtime_version: "3.4"}',
    )
