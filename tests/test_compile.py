"""`amlio compile`: profiles, settings, overrides and what is written."""

import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from amlio.syntax.trees import value_at
from tests.support.cli import amlio, folder_input, job_file, tree, write

BLOCKS = "DATASET_MOUNT_BLOCK_BASED_CACHE_ENABLED"
DISK = "DATASET_MOUNT_BLOCK_FILE_CACHE_ENABLED"
MEMORY = "DATASET_MOUNT_MEMORY_CACHE_SIZE"
AHEAD = "DATASET_MOUNT_READ_BUFFER_BLOCK_COUNT"
UNCACHED = {BLOCKS: "true", DISK: "false", MEMORY: "0"}


def profiled(*profiles, **fields):
    inputs = {f"in{index}": folder_input(profile=name) for index, name in enumerate(profiles)}
    job_file(" ".join(["ls", *(f"${{{{inputs.{n}}}}}" for n in inputs)]), inputs=inputs, **fields)


def variables(*arguments):
    return amlio("compile", "job.yml", *arguments).yaml.get("environment_variables", {})


@pytest.mark.parametrize(
    ("profile", "expected"),
    [
        ("sequential", UNCACHED | {AHEAD: "80"}),
        ("multi-thread", UNCACHED),
        ("small-files", UNCACHED),
        ("multi-epoch", {BLOCKS: "true"}),
        ("random-seek", {BLOCKS: "false"}),
    ],
)
def test_a_profile_sets_its_row_of_the_guide_and_changes_nothing_else(profile, expected):
    profiled(profile)
    assert amlio("compile", "job.yml").yaml == {
        "command": "ls ${{inputs.in0}}",
        "environment": "azureml:env:1",
        "inputs": {"in0": folder_input()},
        "environment_variables": expected,
    }
    listed = {each["name"]: each for each in amlio("profiles", "--format", "json").json["profiles"]}
    assert listed[profile]["variables"] == expected


def test_precedence():
    profiled("sequential", amlio={"profile": "multi-epoch"})
    assert variables() == {BLOCKS: "true"}
    assert variables("--profile", "random-seek") == {BLOCKS: "false"}
    profiled("sequential", amlio={"settings": {"memory_cache_size": "1KB"}})
    assert variables("--profile", "small-files") == UNCACHED | {MEMORY: "1024"}
    assert variables("--set", f"environment_variables.{MEMORY}=7")[MEMORY] == "7"


@pytest.mark.parametrize("order", [1, -1])
def test_merged_profiles_keep_the_cache_that_one_input_needs(order):
    profiled(*["sequential", "multi-epoch"][::order])
    assert variables() == {BLOCKS: "true", AHEAD: "80"}


def test_conflicting_profiles_name_both_inputs_and_the_way_out_works():
    profiled("multi-epoch", "random-seek")
    result = amlio("compile", "job.yml")
    assert (result.status, result.stdout) == (1, "")
    assert "'in0' (multi-epoch) and 'in1' (random-seek) need opposite cache modes" in result.stderr
    assert variables("--set", "amlio.profile=random-seek") == {BLOCKS: "false"}


@pytest.mark.parametrize(
    ("name", "value", "variable", "text"),
    [
        ("cache_size", "500GB", "DATASET_MOUNT_CACHE_SIZE", "536870912000"),
        ("cache_size", "-1.5 TiB", "DATASET_MOUNT_CACHE_SIZE", "-1649267441664"),
        ("read_block_size", "256kb", "DATASET_MOUNT_READ_BLOCK_SIZE", "262144"),
        ("read_threads", 8, "DATASET_MOUNT_READ_THREADS", "8"),
        ("read_buffer_block_count", "16", AHEAD, "16"),
        ("block_based_cache_enabled", "TRUE", BLOCKS, "true"),
        ("block_file_cache_enabled", False, DISK, "false"),
        ("memory_cache_size", 0, MEMORY, "0"),
        ("attribute_cache_ttl", "2m", "DATASET_MOUNT_ATTRIBUTE_CACHE_TTL", "120000"),
        ("unmount_timeout_seconds", "1.5h", "DATASET_UNMOUNT_TIMEOUT_SECONDS", "5400"),
        ("file_cache_prune_target", "55%", "DATASET_MOUNT_FILE_CACHE_PRUNE_TARGET", "0.55"),
        ("file_cache_prune_threshold", 1, "DATASET_MOUNT_FILE_CACHE_PRUNE_THRESHOLD", "1.0"),
        ("reserved_free_disk_space", "1G", "DATASET_RESERVED_FREE_DISK_SPACE", "1073741824"),
        ("downloader_threads", 64, "RSLEX_DOWNLOADER_THREADS", "64"),
        ("thread_count", 16, "RSLEX_THREAD_COUNT", "16"),
        ("http_retry_count", 0, "AZUREML_DATASET_HTTP_RETRY_COUNT", "0"),
        ("block_file_cache_write_threads", 4, "DATASET_MOUNT_BLOCK_FILE_CACHE_WRITE_THREADS", "4"),
        (
            "block_file_cache_max_queue_size",
            "1MB",
            "DATASET_MOUNT_BLOCK_FILE_CACHE_MAX_QUEUE_SIZE",
            "1048576",
        ),
    ],
)
def test_settings_take_human_units(name, value, variable, text):
    job_file(amlio={"settings": {name: value}})
    assert variables() == {variable: text}


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("read_threads", 0),
        ("read_threads", True),
        ("read_threads", 1.5),
        ("read_block_size", "0MB"),
        ("read_block_size", "4 parsecs"),
        ("memory_cache_size", "-1MB"),
        ("memory_cache_size", "1.5"),
        ("cache_size", "99999999PB"),
        ("file_cache_prune_target", 1.5),
        ("file_cache_prune_target", "nan"),
        ("block_based_cache_enabled", 1),
    ],
)
def test_values_that_would_break_the_runtime_are_refused(name, value):
    job_file(amlio={"settings": {name: value}})
    result = amlio("compile", "job.yml")
    assert (
        result.status == 1
        and "job.yml:5:" in result.stderr
        and "[invalid-setting]" in result.stderr
    )


def test_variables_become_text_and_only_what_the_runtime_cannot_read_is_converted():
    given = {"A": 1, "B": True, "C": None, "DATASET_MOUNT_CACHE_SIZE": "10GB", MEMORY: "1KB"}
    job_file(environment_variables=given)
    assert variables() == given | {"A": "1", "B": "true", "C": "", MEMORY: "1024"}


def test_explain_gives_each_origin_and_is_still_the_job():
    profiled("multi-epoch", amlio={"settings": {"read_threads": 8}})
    result = amlio("compile", "job.yml", "--explain", "--set", "cache_size=1KB")
    assert result.stdout.splitlines()[:6] == [
        f"# environment_variables.{BLOCKS} = true",
        "#     profile multi-epoch of input in0 (job.yml:7)",
        "# environment_variables.DATASET_MOUNT_READ_THREADS = 8",
        "#     amlio.settings.read_threads (job.yml:10)",
        "# environment_variables.DATASET_MOUNT_CACHE_SIZE = 1024",
        "#     amlio.settings.cache_size (--set)",
    ]
    assert result.yaml == amlio("compile", "job.yml", "--set", "cache_size=1KB").yaml


class TestTeamProfiles:
    def test_are_found_above_the_job(self):
        write(
            "pyproject.toml",
            """
            [tool.amlio.profiles.video]
            description = "Long clips"
            extends = "small-files"
            read_block_size = "8MB"
            """,
        )
        write("jobs/pyproject.toml", "[project]\nname = 'uses-amlio'\n")
        job_file("ls ${{inputs.a}}", "jobs/job.yml", inputs={"a": folder_input(profile="video")})
        compiled = amlio("compile", "jobs/job.yml").yaml["environment_variables"]
        assert compiled == UNCACHED | {"DATASET_MOUNT_READ_BLOCK_SIZE": "8388608"}
        assert "video: Long clips" in amlio("profiles").stdout

    @pytest.mark.parametrize(
        ("line", "said"),
        [
            ("read_thread = 1", "did you mean 'read_threads'?"),
            ("read_threads = 0", "a whole number, 1 or more"),
            ("extends = 'sequental'", "did you mean 'sequential'?"),
            ("cache_size = 8MB", "invalid TOML"),
        ],
    )
    def test_a_mistake_is_reported_in_the_toml(self, line, said):
        write("pyproject.toml", f"[tool.amlio.profiles.mine]\n{line}\n")
        job_file()
        result = amlio("compile", "job.yml")
        assert result.status == 1 and "pyproject.toml:2:" in result.stderr and said in result.stderr


class TestSet:
    @pytest.mark.parametrize(
        ("text", "value"),
        [
            ("5", 5),
            ("0.5", 0.5),
            ("true", True),
            ("1.10", "1.10"),
            ("no", "no"),
            ("a: b=c", "a: b=c"),
        ],
    )
    def test_a_value_is_never_changed_by_being_read(self, text, value):
        job_file("echo ${{inputs.x}}", inputs={"x": 1})
        assert amlio("compile", "job.yml", "--set", f"inputs.x={text}").yaml["inputs"]["x"] == value

    def test_text_keys_stay_text_and_missing_parents_are_made(self):
        job_file()
        sets = ("--set", "name=2024", "--set", "resources.instance_count=1")
        job = amlio("compile", "job.yml", *sets).yaml
        assert (job["name"], job["resources"]) == ("2024", {"instance_count": 1})

    @pytest.mark.parametrize(
        ("assignment", "route", "value"),
        [
            ("tags.pr=12", "tags/pr", "12"),
            ("tags.note=[draft]", "tags/note", "[draft]"),
            ("tags.mlflow.note=true", "tags/mlflow.note", "true"),
            ("tags={pr: 010, ok: no}", "tags", {"pr": "010", "ok": "no"}),
            ("properties.build=1.5", "properties/build", "1.5"),
            ('environment_variables.A={"a": 1}', "environment_variables/A", '{"a": 1}'),
            ("inputs.text=true", "inputs/text", "true"),
            ('inputs.text={"a": 1}', "inputs/text", '{"a": 1}'),
            ("inputs.number=[1, 2]", "inputs/number", "[1, 2]"),
            ("inputs.number={path: 'azureml:a:1'}", "inputs/number", {"path": "azureml:a:1"}),
        ],
    )
    def test_text_is_text_where_text_is_meant(self, assignment, route, value):
        job_file("ls ${{inputs.text}} ${{inputs.number}}", inputs={"text": "no", "number": 1})
        job = amlio("compile", "job.yml", "--set", assignment).yaml
        assert value_at(job, route.split("/")) == value

    def test_a_number_that_yaml_reads_as_text_is_replaced_by_a_number(self):
        job_file("ls ${{inputs.rate}}", inputs={"rate": "1e-3"})
        assert amlio("compile", "job.yml", "--set", "inputs.rate=0.5").yaml["inputs"]["rate"] == 0.5

    PIPELINE = """\
        type: pipeline
        settings: {default_compute: azureml:c}
        inputs: {rate: 1}
        jobs:
          a: {component: ./c.yml, inputs: {rate: "${{parent.inputs.rate}}"}}
          b: {component: "azureml:b:1", inputs: {rate: 1}}
          c:
            command: ls ${{inputs.rate}}
            environment: azureml:e:1
            inputs: {rate: 1}
        """

    def pipeline(self):
        ports = {"rate": {"type": "number"}, "rates": {"type": "number", "default": 1}}
        job_file("ls ${{inputs.rate}} ${{inputs.rates}}", "c.yml", name="c", inputs=ports)
        return write("p.yml", self.PIPELINE)

    def test_a_steps_text_keys_stay_text(self):
        sets = ("--set", "jobs.c.tags.pr=12", "--set", "jobs.c.display_name=7", "--set", "tags.a=1")
        job = amlio("compile", self.pipeline(), *sets).yaml
        assert (job["jobs"]["c"]["tags"], job["tags"]) == ({"pr": "12"}, {"a": "1"})
        assert job["jobs"]["c"]["display_name"] == "7"

    @pytest.mark.parametrize(
        ("file", "key", "meant"),
        [
            *(("job.yml", f"inputs.{name}", "inputs.rate") for name in ("ratte", "Rate", "rtae")),
            ("job.yml", "inputs.dta.path", "inputs.data"),
            ("job.yml", "input.rate", "inputs"),
            ("job.yml", "rate", "inputs.rate"),
            ("job.yml", "inputs.rates", None),
            ("job.yml", "inputs.note", None),
            ("p.yml", "inputs.ratte", "inputs.rate"),
            ("p.yml", "jobs.c.inputs.ratte", "jobs.c.inputs.rate"),
            ("p.yml", "jobs.c.inputs.rates", "jobs.c.inputs.rate"),
            ("p.yml", "jobs.a.inputs.rates", None),
            ("p.yml", "jobs.b.inputs.rates", None),
        ],
    )
    def test_a_near_miss_that_would_change_nothing_is_an_error(self, file, key, meant):
        self.pipeline()
        write("2/a")
        command = "ls ${{inputs.rate}} ${{inputs.data}} $[[${{inputs.rates}}]]"
        inputs = {"rate": 1, "data": {"path": "2"}}
        job_file(command, inputs=inputs, amlio={"ignore": ["absent-optional-input"]})
        result = amlio("compile", file, "--set", f"{key}=2", "--format", "json")
        assert result.status == bool(meant), result.stderr
        if meant:
            assert [each["hint"] for each in result.json["findings"]] == [
                f"did you mean '{meant}'?"
            ]

    def test_an_aliased_value_changes_in_one_place_only(self):
        write("job.yml", "command: ls\nenvironment: azureml:e:1\ntags: &t {a: b}\nproperties: *t\n")
        job = amlio("compile", "job.yml", "--set", "tags.a=c").yaml
        assert (job["tags"], job["properties"]) == ({"a": "c"}, {"a": "b"})

    @pytest.mark.parametrize(
        ("assignment", "status", "said"),
        [
            ("inputs.in0.mode=uplod", 1, "--set:1:1: error: 'uplod' is not a valid `mode`"),
            ("inputs.in0=./data", 1, "write --set inputs.in0.path=PATH"),
            ("command.x=1", 1, "'command' has no 'x'"),
            ("inputs.epocs=1", 0, "nothing refers to input 'epocs'"),
            ("novalue", 2, "--set takes KEY=VALUE"),
        ],
    )
    def test_mistakes_point_at_the_override(self, assignment, status, said):
        profiled("sequential")
        result = amlio("compile", "job.yml", "--set", assignment)
        assert result.status == status and said in result.stderr


class TestOut:
    def test_paths_are_right_from_there_and_a_second_compile_changes_nothing(self, monkeypatch):
        from azure.ai.ml import load_job

        write("job/src/a.py")
        write("job/data/a.csv")
        write("job/conda.yml", "dependencies: [pip]\n")
        job_file(
            "python a.py ${{inputs.d}}",
            "job/job.yml",
            code="src",
            environment={"image": "condaforge/miniforge3", "conda_file": "conda.yml"},
            inputs={"d": {"path": "file:./data", "profile": "sequential", "path_on_compute": "/d"}},
            amlio={"helpers": True, "preflight": True},
        )
        before = tree("job")
        assert amlio("compile", "job/job.yml", "--out", "build/one").status == 0
        assert "warning" not in amlio("compile", "build/one/job.yml").stderr
        first = Path("build/one/job.yml").read_text()
        assert amlio("compile", "build/one/job.yml").stdout == first
        assert tree("job") == before
        job = yaml.safe_load(first)
        assert (job["code"], job["inputs"]["d"]) == ("../../job/src", {"path": "../../job/data"})
        assert set(tree("build/one")) == {"job.yml", "amlio-files/amlio_helpers/amlio_runtime.py"}
        compiled = Path("build/one/job.yml").absolute()
        monkeypatch.chdir("/")
        assert load_job(compiled)._validate().passed

    def test_never_overwrites_the_source(self):
        source = job_file(amlio={"profile": "sequential"}).read_text()
        assert amlio("compile", "job.yml", "--out", ".").status == 1
        assert Path("job.yml").read_text() == source

    def test_an_invalid_job_writes_nothing(self):
        job_file("ls ${{inputs.x}}")
        assert amlio("compile", "job.yml", "--out", "out").status == 1
        assert not Path("out").exists()


@pytest.mark.parametrize(
    "command",
    [
        "a  b\t c ",
        "x\n\n  y \n",
        "echo '${{ inputs.n }}' $[[-n ${{inputs.n}}]] é 😀",
        "a\r\nb",
        "# c",
    ],
)
def test_a_job_without_amlio_features_keeps_its_command(command):
    job_file(command, inputs={"n": 1}, brand_new={"kept": [1, None]})
    job = amlio("compile", "job.yml").yaml
    assert (job["command"], job["brand_new"]) == (command, {"kept": [1, None]})


def test_checking_and_compiling_import_nothing_heavy():
    profiled("sequential")
    for command in ("compile", "validate"):
        run = [sys.executable, "-X", "importtime", "-m", "amlio", command, "job.yml"]
        log = subprocess.run(run, capture_output=True, text=True, check=True).stderr
        imported = {line.rpartition("|")[2].strip().partition(".")[0] for line in log.splitlines()}
        assert "yaml" in imported
        assert not imported & {"azure", "jsonschema", "rich", "requests", "psutil"}
