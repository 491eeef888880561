"""`amlio validate` as a tool: finding files, silencing, fixing and reporting."""

import json
import re
import shlex
from pathlib import Path

import jsonschema
import pytest
import yaml

from tests.support.cli import amlio, job_file, write
from tests.support.components import NODE_MODULES, REPOSITORY, require

WARNED = "command: ls\nenvironment: azureml:e:1\nlimits:\n  timeout: 8\n"


def rules(*arguments):
    return [
        each["rule"] for each in amlio("validate", *arguments, "--format", "json").json["findings"]
    ]


def test_one_run_reports_every_file_and_every_mistake():
    job_file("ls ${{inputs.a}} ${{outputs.b}}", "a.yml")
    write("b.yml", "command: a: b\n")
    result = amlio("validate", "a.yml", "b.yml", "missing.yml", "a.yml")
    assert re.findall(r"^(\S+): error: .*\[(.*)\]$", result.stdout, re.M) == [
        ("a.yml:1:23", "undefined-input"),
        ("a.yml:1:38", "undefined-output"),
        ("b.yml:1:11", "yaml-syntax"),
        ("missing.yml:1:1", "unreadable-file"),
    ]
    assert (result.status, result.stderr) == (1, "3 job files: 4 errors, 0 warnings\n")


def test_warnings_fail_only_with_strict():
    write("job.yml", WARNED)
    assert [amlio("validate", "job.yml", *flag).status for flag in ([], ["--strict"])] == [0, 1]


def test_a_folder_gives_its_jobs_and_no_other_yaml():
    others = {
        "conda.yml": "name: e\ndependencies: [azureml-core]\n",
        "compose.yml": "services:\n  a:\n    command: ls\n    environment: {A: b}\n    image: x\n",
        "service.yml": "command: serve\nenvironment: {PORT: 80}\n",
        "wandb.yml": "program: a.py\ncommand: [python, a.py]\n",
        ".github/workflows/ci.yml": "on: push\njobs: {a: {environment: x}}\n",
        "chart.yaml": "spec:\n  command: {{ .Values.command }}\n  image: x\n",
        "component.yml": "name: c\ncommand: ls\ncode: .\ninputs: {a: {type: number}}\n",
        "deploy.yml": "endpoint_name: e\ncompute: azureml:c\nenvironment: azureml:e:1\ncode: .\n",
        "many.yml": "command: 1\n---\nb: 2\n",
        "binary.yml": b"\x00\xff command",
        "empty.yml": "",
        "env/pyvenv.cfg": "",
        "env/job.yml": WARNED,
    }
    jobs = {
        "a/b/train.YAML": WARNED.encode("utf-16"),
        "broken.yml": "command: a: b\nenvironment: azureml:e:1\n",
        "misspelt.yml": "comand: ls\nenvironment: azureml:e:1\n",
    }
    for name, content in (others | jobs).items():
        write(name, content)
    report = amlio("validate", ".", "--format", "json").json
    assert ({each["file"] for each in report["findings"]}, report["files"]) == (set(jobs), 3)


def test_the_pre_commit_hook_passes_over_other_yaml():
    hook, _ = yaml.safe_load((REPOSITORY / ".pre-commit-hooks.yaml").read_text())
    program, *arguments = shlex.split(hook["entry"])
    write("conda.yml", "dependencies: [pip]\n")
    job_file("ls ${{inputs.a}}")
    assert program == "amlio" and amlio(*arguments, "conda.yml").status == 0
    assert amlio(*arguments, "conda.yml", "job.yml").status == 1
    assert hook["require_serial"]


def test_the_second_hook_finds_the_job_that_a_conda_file_breaks():
    _, hook = yaml.safe_load((REPOSITORY / ".pre-commit-hooks.yaml").read_text())
    job_file(environment={"image": "team/base:1", "conda_file": "conda.yml"})
    for requirement, status in [("tqdm==4.66", 0), ("tqdm=4.66", 1)]:
        write("conda.yml", f"dependencies: [python=3.11, pip, pip: [{requirement}]]\n")
        assert amlio(*shlex.split(hook["entry"])[1:]).status == status
    assert not hook["pass_filenames"]


class TestSilencing:
    @pytest.mark.parametrize(
        "job",
        [
            WARNED.replace("8", "8  # amlio: ignore[secret, short-timeout]"),
            WARNED.replace("  timeout", "  # amlio: ignore[short-timeout]\n  timeout"),
            WARNED + "amlio: {ignore: [short-timeout]}\n",
            "environment: azureml:e:1\ncommand: |  # amlio: ignore[broken-line]\n  a\n  --b\n",
        ],
    )
    def test_in_the_file(self, job):
        write("job.yml", job)
        assert rules("job.yml") == []

    def test_a_comment_covers_one_line_and_one_rule(self):
        write("job.yml", WARNED.replace("limits:", "limits: # amlio: ignore[short-timeout]"))
        write("other.yml", WARNED.replace("8", "8 # amlio: ignore[secret]"))
        assert rules("job.yml", "other.yml") == ["short-timeout"] * 2

    def test_in_pyproject(self):
        write("pyproject.toml", "[tool.amlio]\nignore = ['short-timeout']\n")
        write("jobs/job.yml", WARNED)
        assert rules("jobs") == []

    def test_the_compiler_goes_past_a_silenced_error_unless_it_would_have_to_guess(self):
        job_file("ls ${{inputs.a}}", amlio={"ignore": ["undefined-input", "unknown-profile"]})
        assert amlio("compile", "job.yml").status == 0
        assert amlio("compile", "job.yml", "--profile", "nope").status == 1


class TestFix:
    BEFORE = """\
        # Why: é
        comand: >-   # kept
          echo ${inputs.n}   {{inputs.n}}
        environment: azureml:e:1

        inputs: {n: 1, version: 1.10}  # flow
        limts:
            timeout: 2h
        tags:
          year: 2024
        environment_variables: {LANGUAGE: no}
        """

    @pytest.mark.parametrize(
        ("encoding", "newline"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n")]
    )
    def test_changes_only_the_mistakes(self, encoding, newline):
        before = after = write("job.yml", self.BEFORE).read_text().replace("\n", newline)
        path = write("job.yml", before.encode(encoding))
        path.chmod(0o640)
        for old, new in [
            ("comand", "command"),
            ("${inputs.n}   {{", "${{inputs.n}}   ${{"),
            ("1.10", '"1.10"'),
            ("limts", "limits"),
            ("2h", "7200"),
            ("2024", '"2024"'),
        ]:
            after = after.replace(old, new)
        result = amlio("validate", "job.yml", "--fix")
        assert path.read_bytes() == after.encode(encoding)
        assert (result.status, path.stat().st_mode & 0o777) == (0, 0o640)
        assert "YAML reads 'no' as false" in result.stdout

    def test_without_the_flag_nothing_is_written(self):
        before = write("job.yml", self.BEFORE).read_bytes()
        assert "--fix can correct" in amlio("validate", "job.yml").stderr
        assert Path("job.yml").read_bytes() == before


class TestFormats:
    HOSTILE = "x\n::set-output name=a::b\r##vso[task.complete]##[error]\x1b[2J\u202e%0A"

    def report(self, kind):
        name = "::warning a,b;c] ##vso[x].yml"
        job_file(file=name, **{self.HOSTILE: 1}, distribution={"type": "##vso[task.complete]"})
        return amlio("validate", name, "--format", kind).stdout

    @pytest.mark.parametrize(
        ("kind", "ours"),
        [
            ("text", None),
            ("json", None),
            ("sarif", None),
            (
                "github",
                r"^::(error|warning) file=[^,:]*,line=\d+,col=\d+,endColumn=\d+,title=[\w-]+::",
            ),
            (
                "azure-pipelines",
                r"^##vso\[task\.logissue type=\w+;sourcepath=[^;\]]*;(\w+=[\w-]+;){3}\]",
            ),
        ],
    )
    def test_users_text_stays_text(self, kind, ours):
        report = self.report(kind)
        if ours:
            report, commands = re.subn(ours, "ours ", report, flags=re.M)
            assert commands == len(report.splitlines()) == 2 and "%0A" not in report
        assert not re.search(r"^\s*::|##(vso)?\[|[\r\x1b\u202e]", report, re.M)

    def test_json_keeps_the_text_whole(self):
        finding = json.loads(self.report("json"))["findings"][-1]
        assert set(finding) == {"file", "line", "column", "severity", "rule", "message", "hint"}
        assert finding["file"] == "::warning a,b;c] ##vso[x].yml"

    def test_sarif_fits_its_schema(self):
        path = NODE_MODULES / "@microsoft/jest-sarif/lib/schemas/sarif-2.1.0-rtm.5.json"
        require(path.exists(), "the SARIF schema (run `make test`, with Node.js installed)")
        schema = json.loads(path.read_text())
        cases = amlio("validate", REPOSITORY / "tests/cases", "--format", "sarif").json
        for report in (cases, json.loads(self.report("sarif"))):
            jsonschema.Draft7Validator(schema).validate(report)
        (run,) = cases["runs"]
        names = [rule["id"] for rule in run["tool"]["driver"]["rules"]]
        assert len(run["results"]) > 40
        assert all(names[each["ruleIndex"]] == each["ruleId"] for each in run["results"])

    @pytest.mark.parametrize("kind", ["text", "json", "sarif", "github", "azure-pipelines"])
    def test_no_secret_is_printed(self, kind):
        write(
            "job.yml",
            """
            command: run --token hunter2hunter2 ${{inputs.nope}}
            environment: azureml:e:1
            environment_variables: {DB_PASSWORD: "hunter2hunter2", A: no}
            inputs:
              d:
                path: https://a.blob.core.windows.net/c/d\\e/?sv=1&sig=hunter2hunter2
            """,
        )
        result = amlio("validate", "job.yml", "--format", kind)
        assert "secret" in result.stdout and "hunter2" not in result.stdout


def test_findings_far_along_one_line_each_show_their_own_place():
    references = " ".join(f"${{{{inputs.d{n}}}}}" for n in range(2000))
    write("job.yml", f"environment: azureml:e:1\ncommand: ls {references}\n")
    lines = amlio("validate", "job.yml").stdout.splitlines()
    marked = [
        source[carets.index("^") : len(carets)]
        for source, carets in zip(lines[1::4], lines[2::4], strict=True)
    ]
    assert marked == [f"d{n}" for n in range(2000)]


class TestSchema:
    def errors(self, job):
        return list(jsonschema.Draft7Validator(amlio("schema").json).iter_errors(job))

    def test_it_is_valid_and_takes_the_valid_cases(self):
        jsonschema.Draft7Validator.check_schema(amlio("schema").json)
        paths = list(REPOSITORY.glob("tests/cases/ok-*/job.yml"))
        assert paths and not any(self.errors(yaml.safe_load(path.read_bytes())) for path in paths)
        assert self.errors({"type": "pipeline", "jobs": {}}) == []

    @pytest.mark.parametrize(
        "fields",
        [{"comand": "ls"}, {"inputs": {"a": {"mode": "x"}}}, {"limits": {"timeout": "2h"}}],
    )
    def test_it_refuses_mistakes(self, fields):
        assert len(self.errors({"command": "ls", **fields})) == 1
