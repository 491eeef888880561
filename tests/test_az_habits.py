"""The lines of someone who uses `az ml job` work once their first words are changed."""

import json
import re
import shlex
import sys
import webbrowser
from pathlib import Path

import pytest
from click.shell_completion import ShellComplete

from amlio.cli import main
from tests.support.cli import amlio, job_file, write
from tests.support.workspace import FLAGS

PAGE = Path(__file__).parents[1] / "docs/from-az-ml.md"
SECRET = "hunter2-Zq81xLm0"


def run(line, *more):
    return amlio(*shlex.split(line), *more)


def tsv(line, query, *more):
    result = run(line, "--query", query, "-o", "tsv", *more)
    assert result.status == 0 and "--query" not in result.stderr, result.stderr
    return result.stdout


def hold(workspace, name, **properties):
    """Puts a job in the workspace, as if it had been submitted earlier."""
    command = {"jobType": "Command", "command": "ls", "environmentId": "azureml:env:1"}
    workspace.jobs[name] = command | properties


class TestArguments:
    @pytest.mark.parametrize(
        "line",
        [
            "-f job.yml --set inputs.a=1 inputs.b=x=y",
            "--set inputs.a=1 inputs.b=x=y --file=job.yml",
            "--set=inputs.a=1 inputs.b=x=y job.yml",
            "job.yml --set inputs.a=1 --set inputs.b=x=y",
            "--set inputs.a=1 inputs.b=x=y -- job.yml",
            "--set inputs.a=1 inputs.b=x=y runs/lr=0.1/job.yml",
            "--set inputs.b=x=y --set inputs.a=1 lr=0.1.yml",
            "--set inputs.b=x=y inputs.a=1 lr=0.1.yml",
            "--set inputs.b=x=y inputs.a=1 -fjob.yml",
        ],
    )
    def test_values_after_one_set_are_told_from_the_job(self, line):
        for file in ("job.yml", "runs/lr=0.1/job.yml", "lr=0.1.yml"):
            job_file("echo ${{inputs.a}} ${{inputs.b}}", file, inputs={"a": 0, "b": "z"})
        Path("inputs.a=1").mkdir()  # As Hydra names its folders.
        assert run(f"compile {line}").yaml["inputs"] == {"a": 1, "b": "x=y"}

    def test_validate_takes_files_by_flag(self):
        job_file(), job_file(file="other.yml")
        assert tsv("validate -f job.yml --file other.yml", "files") == "2\n"

    def test_a_name_stays_text_and_findings_point_to_the_flag(self):
        job_file(name="in-file")
        assert run("create -f job.yml --local --dry-run -n 007 --query job.name").json == "007"
        refused = run("create -f job.yml --local --dry-run --name 'a b'")
        assert refused.status == 1 and refused.stderr.startswith("--name:1:1: error:")

    @pytest.mark.parametrize(
        ("line", "said"),
        [
            ("create job.yml -f other.yml", "more than one JOB"),
            ("plan -f job.yml -f other.yml", "more than one JOB"),
            ("show a -n b", "more than one NAME"),
            ("show", "missing argument 'NAME'"),
            ("create -f job.yml -n a --set name=b", "both give the job's name"),
            ("create -f job.yml -n ''", "--name is empty"),
            ("create -f job.yml --skip-validation", "--no-check-workspace"),
            ("create -f job.yml --local --query '[0'", "is invalid"),
            ("create -f job.yml --local --query ''", "is invalid"),
            ("create -f job.yml --local --query 'lenght(name)'", "did you mean 'length'"),
            ("create -f job.yml --local --query 'join(name)'", "give it 2"),
            ("create -f job.yml --local --format json -o tsv", "cannot go with --format json"),
            ("validate job.yml --format sarif --query runs", "cannot go with --format sarif"),
            ("list --status cancelled", "did you mean 'Canceled'"),
            ("list --all-results -r 5", "cannot go with a limit"),
            ("download a --all --output-name b", "--all cannot go with"),
            ("download a --out b --download-path c", "another name for --out"),
            ("ml job create -f job.yml", "write `amlio create ...`"),
            ("job archive -n a", "use `az ml job archive`"),
            ("craete", "did you mean 'create'"),
        ],
    )
    def test_wrong_usage_gets_its_fix_and_runs_nothing(self, line, said, home):
        job_file()
        result = run(line)
        assert (result.status, result.stdout) == (2, "") and said in result.stderr
        assert result.stderr.count("\n") == 2 and not (home / "jobs").exists()

    def test_an_empty_name_is_called_so(self):
        result = run("cancel -n '' --local")
        assert result.status == 1 and "name is empty" in result.stderr

    def test_a_rehearsal_is_not_silently_taken_for_the_azure_job(self):
        job_file()
        run("create -f job.yml --local -n first")
        unnamed = tsv("create -f job.yml --local", "name").strip()
        assert run("show -n first").stderr == ""
        config = {"subscription_id": "s", "resource_group": "g", "workspace_name": "team"}
        write("config.json", json.dumps(config))
        assert "the local job 'first'; for an Azure job" in run("cancel -n first").stderr
        assert run("show -n first --local").stderr == run("show -n", unnamed).stderr == ""

    def test_the_other_names_are_in_the_help_and_complete(self):
        assert re.search(r"create +The same as submit", run("--help").stdout)
        completions = ShellComplete(main, {}, "amlio", "_").get_completions([], "sh")
        assert [each.value for each in completions] == ["show"]


class TestOutput:
    # What knack 0.14, which formats az's output, prints for each.
    @pytest.mark.parametrize(
        ("query", "expected"),
        [
            ("`null`", ""),
            ("`[]`", ""),
            ("max_by(@, &created).name", ""),
            ("`true`", "true\n"),
            ('`["a", null, false, 1.5]`', "a\nNone\nfalse\n1.5\n"),
            ('`[["a", null, true, [1, 2], {"k": 1}]]`', "a\tNone\tTrue\t2\t\n"),
            ('`{"b": 1, "a": 2}`', "2\t1\n"),
            ("{b: `1`, a: `2`}", "1\t2\n"),
            ('`"é\\tb\\nc"`', "é\tb\nc\n"),
        ],
    )
    def test_tsv_is_that_of_az(self, query, expected):
        assert tsv("list --local", query) == expected

    @pytest.mark.parametrize("flags", ["", "--format json"])
    def test_a_query_sees_the_list_unless_it_names_jobs(self, flags):
        line = f"list --local {flags} --query"
        for query in ("length(@)", "length(jobs)", "length([?status=='Failed'])"):
            assert run(line, query).json == 0
        assert run(line, "max_by(@, &created).name").json is None
        assert run(line, "keys(@)")[:2] == (2, "")

    def test_the_other_styles(self):
        line = "list --local --query \"[{name: 'a', n: length(@)}]\" -o"
        assert run(line, "table").stdout == "Name  N\n----  -\na     0\n"
        assert run(line, "YAML").yaml == run(line, "jsonc").json == [{"name": "a", "n": 0}]
        assert run(line, "none").stdout == ""

    def test_tsv_cannot_command_a_terminal_or_a_runner(self):
        assert tsv("list --local", '`"\\u001b[2J ##vso[x]"`') == "?[2J ?#vso[x]\n"

    def test_an_error_leaves_stdout_empty(self):
        job_file("echo ${{inputs.undeclared}}")
        for flags in ("--query name -o tsv", "-o json", "--format json --query name"):
            assert run(f"create -f job.yml --local {flags}")[:2] == (1, "")
        assert "error" in run("create -f job.yml --local --format json").json

    @pytest.mark.parametrize("flags", ["-o none", "-o tsv", "--query files"])
    def test_validate_shows_its_findings_whatever_is_printed(self, flags):
        job_file("echo ${{inputs.undeclared}}")
        result = run(f"validate -f job.yml {flags}")
        assert result.status == 1 and "[undefined-input]" in result.stderr

    def test_a_local_job(self):
        outputs = {"model": {"type": "uri_folder"}}
        inputs = {"api_key": SECRET, "lr": 0.5}
        command = "echo noise ${{inputs.api_key}} ${{inputs.lr}} ${{outputs.model}}"
        job_file(command, inputs=inputs, outputs=outputs, display_name=f"with {SECRET}")
        created = run("create -f job.yml -n first --local --web --query name -o tsv")
        assert created.stdout == "first\n" and "noise" in created.stderr
        assert "--web opens nothing" in created.stderr

        own = run("status first --format json").json
        assert tsv("show -n first", "[[type, experiment_name]]") == f"command\t{Path.cwd().name}\n"
        assert tsv("show -n first", "creation_context.created_at") == f"{own['created']}\n"
        assert tsv("show -n first", "outputs.model.path") == f"{own['outputs']['model']}\n"
        assert run("show first --format json --query outputs").json == own["outputs"]
        renamed = tsv("show -n first", "{name: inputs.api_key, url: reverse(display_name)}")
        assert SECRET not in renamed and SECRET[::-1] not in renamed

        assert [job["name"] for job in run("list --local -o json").json] == ["first"]
        for query in ("[0].name", "jobs[0].name", "[?status=='Completed'].name | [0]"):
            assert run("list --local --query", query).json == "first"
            assert run("list --local --format json --query", query).json == "first"
        assert tsv("list --local", "[?status=='Failed'].name") == ""

        for line, said in {
            "show -n first --query staus": "no field 'staus' (did you mean 'status'?)",
            "show -n first --query services.Studio.endpoint": "no field 'services'",
            "list --local --query name": "write [].name",
            "list --local --query 'jobs[0].nmae'": "did you mean 'name'",
            "list --local --query '[?status==Failed].name'": "no field 'Failed'",
            "list --local --query \"[?status=='completed']\"": '"Completed" does not equal "comp',
            "list --local --query \"[?exit_code=='0']\"": '0 does not equal "0"',
        }.items():
            result = run(line, "-o", "tsv")
            assert result[:2] == (0, "") and said in result.stderr
        wrong_type = run("show -n first --query 'abs(name)'")
        assert wrong_type[:2] == (2, "") and "abs() takes number" in wrong_type.stderr
        endless = run("show -n first --query", "ceil(to_number('Infinity'))")
        assert endless[:2] == (2, "") and "--query cannot be answered" in endless.stderr

    def test_an_azure_job_has_the_fields_of_az_without_its_secrets(self, workspace):
        hold(
            workspace,
            "old",
            experimentName="churn",
            tags={"team": "risk", "name": f"copy of {SECRET}"},
            environmentVariables={"DB_PASSWORD": SECRET},
            inputs={"pwd": {"jobInputType": "literal", "value": "a1b2c3d4e5"}},
            outputs={"model": {"jobOutputType": "uri_folder", "uri": "azureml://datastores/d"}},
        )
        query = "[command, tags.team, outputs.model.path, type, services.Studio.endpoint, id]"
        *values, page, job_id = tsv("show -n old", query, *FLAGS).splitlines()
        assert values == ["ls", "risk", "azureml://datastores/d", "command"]
        assert page.startswith("https://ml.azure.com/runs/old") and job_id.endswith("/jobs/old")
        for line in ("show -n old -o json", "list -o yaml"):
            said = run(line, *FLAGS).stdout
            assert "DB_PASSWORD" in said and SECRET not in said and "a1b2c3d4e5" not in said


class TestList:
    def test_on_azure_the_limit_counts_matches_over_all_pages(self, workspace):
        for number in range(7):
            hold(workspace, f"j{number}", experimentName="rare" if number % 3 == 0 else "usual")
        assert tsv("list --experiment rare -r 2", "[].name", *FLAGS) == "j6\nj3\n"
        line = "list --experiment-name rare --status STARTING --all-results true"
        assert tsv(line, "[].name", *FLAGS) == "j6\nj3\nj0\n"
        assert "no job matches" in run("list --status failed", *FLAGS).stderr

    def test_a_job_that_the_sdk_cannot_read_is_named_and_hides_no_other(self, workspace):
        hold(workspace, "old")
        workspace.jobs["odd"] = {"jobType": "NotYetInvented"}
        hold(workspace, "new")
        result = run("list --query [].name", *FLAGS)
        assert result.json == ["new", "old"] and "job odd is left out" in result.stderr
        result = run("show -n odd", *FLAGS)
        assert result.status == 1 and "cannot read job 'odd'" in result.stderr

    def test_the_steps_of_an_azure_pipeline(self, workspace):
        hold(workspace, "whole", experimentName="churn")
        workspace.end("s1", "Completed", parent="whole", display_name="prepare")
        workspace.end("s2", "Failed", parent="whole", display_name="train")
        line = "list --parent-job-name whole"
        assert tsv(line, "[?display_name=='train'].name", *FLAGS) == "s2\n"
        assert tsv(f"{line} --status completed", "[].name", *FLAGS) == "s1\n"
        failed = f"{line} --experiment churn --status failed"
        assert tsv(failed, "[].[name, experiment_name]", *FLAGS) == "s2\tchurn\n"
        assert "no job matches" in run(f"{line} --experiment other", *FLAGS).stderr
        step = run("show -n s2 -o json", *FLAGS).json
        assert (step["status"], step["experiment_name"], step["type"]) == ("Failed", None, None)
        assert "did you mean 'whole'" in run("list --parent-job-name hole", *FLAGS).stderr

    def test_on_this_machine(self, home):
        job_file("exit 1", experiment_name="churn")
        run("create -f job.yml --local -n bad")
        run("create -f job.yml --local -n good --set command=ls experiment_name=other")
        assert tsv("list --local --status failed --limit 1", "[].name") == "bad\n"
        assert tsv("list --local --experiment other --experiment churn", "[].name") == "good\nbad\n"
        assert re.match(r"name +status +created +display name\n", run("list --local").stdout)
        assert (run("stream -n bad").status, run("stream -n good").status) == (1, 0)

        record = home / "jobs/bad/job.json"  # Older records may have no experiment.
        record.write_text(json.dumps(json.loads(record.read_text()) | {"experiment_name": None}))
        assert tsv("list --local --experiment churn", "[].name") == ""
        assert tsv("list --local", "[].name") == "good\nbad\n"


class TestWeb:
    @pytest.fixture(autouse=True)
    def browsers_are_looked_for_anew(self, monkeypatch):
        monkeypatch.setattr(webbrowser, "_tryorder", None)
        monkeypatch.setattr(webbrowser, "_browsers", {})
        for name in ("BROWSER", "DISPLAY", "WAYLAND_DISPLAY"):
            monkeypatch.delenv(name, raising=False)

    def test_the_page_opens_and_the_browser_stays_off_stdout(self, workspace, monkeypatch, capfd):
        browser = write("browser", '#!/bin/sh\necho noise; echo "$1" > opened\n')
        browser.chmod(0o755)
        monkeypatch.setenv("BROWSER", str(browser.absolute()))
        job_file(compute="azureml:cpu-cluster")
        line = "create -f job.yml -n new --web --stream --no-check-workspace"
        assert tsv(line, "status", *FLAGS) == "Completed\n"
        assert Path("opened").read_text().startswith("https://ml.azure.com/runs/new")
        assert "noise" not in capfd.readouterr().out

    @pytest.mark.skipif(sys.platform != "linux", reason="other systems always have a browser")
    def test_without_a_display_no_text_browser_starts(self, workspace, monkeypatch):
        write("bin/lynx", "#!/bin/sh\ntouch opened\n").chmod(0o755)
        monkeypatch.setenv("PATH", str(Path("bin").absolute()), prepend=":")
        monkeypatch.setenv("TERM", "xterm")
        hold(workspace, "old")
        result = run("show -n old --web", *FLAGS)
        assert result.status == 0 and "page is https://ml.azure.com/runs/old" in result.stderr
        assert not Path("opened").exists()


def test_the_page_for_az_users_runs_as_written(workspace):
    """Each `$ amlio` line must print what follows it. The table's lines must be accepted."""
    text = PAGE.read_text(encoding="utf-8")
    write("job.yml", re.search(r"```yaml\n(.*?)```", text, re.S)[1])
    sessions = "".join(re.findall(r"```console\n(.*?)```", text, re.S))
    examples = re.findall(r"^\$ amlio (.*)\n((?:[^$].*\n)*)", sessions, re.M)
    assert len(examples) >= 5
    for line, expected in examples:
        result = run(line)
        assert result.status == 0, result.stderr
        shown = result.stderr if expected.startswith("amlio: ") else result.stdout
        assert shown == expected, line

    hold(workspace, "NAME")
    workspace.status = "Completed"
    lines = re.findall(r"^\| `amlio ([^`]+)`", text, re.M)
    assert len(lines) >= 7
    for line in lines:
        result = run(line, *([] if line.startswith("validate") else FLAGS))
        assert result.status == 0, (line, result.stderr)


def test_verbose_is_accepted_and_changes_nothing():
    job_file()
    plain = amlio("compile", "job.yml")
    assert plain.status == 0 and amlio("compile", "job.yml", "--verbose") == plain
    assert amlio("create", "--file", "job.yml", "--local", "--dry-run", "--verbose").status == 0
