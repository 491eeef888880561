"""A secret is warned of, and appears in nothing that amlio says."""

import warnings
from pathlib import Path

import pytest

import amlio as api
from amlio.diagnostics import redact
from tests.support.cli import amlio, amlio_process, job_file, tree, write

S = "Zq9sEcReT7qQ1234abcdW"
HEX = "9f2c41d07be35a68c4f01e7d92b6a853"
BASE64 = "/q3Z+k9Lw/0pXv+Tt7Ye/m2RbA+8cNdU1fGhJ5sKoI4="
ENTRA = f"abc8Q~{S}.x_y-z1234567"
FORMATS = ["text", "json", "sarif", "github", "azure-pipelines"]


def said(*arguments):
    result = amlio(*arguments)
    return result.stdout + result.stderr


def warned():
    findings = amlio("validate", "job.yml", "--format", "json").json["findings"]
    return any(each["rule"] == "secret" for each in findings)


@pytest.mark.parametrize(
    ("name", "value", "secret"),
    [
        *((name, S, S) for name in ("AZURE_OPENAI_KEY", "DEVOPS_PAT", "DB_PWD", "API_KEY_2")),
        *((name, HEX, HEX) for name in ("KEY", "speechKey", "TOKEN_PROD")),
        ("COSMOS_PRIMARY_KEY", BASE64, BASE64),
        ("SQL", "Driver=x;Server=s;Uid=u;Pwd=open-sesame;", "open-sesame"),
        ("SQL", "Server=s; Password=open-sesame;Encrypt=yes", "open-sesame"),
        ("SQL", "PWD=open-sesame;Server=s", "open-sesame"),
        ("MY_PAT", "abcd1234efgh5678ijkl", "abcd1234efgh5678ijkl"),
        ("DB_PASS", "Hunter2!xyz", "Hunter2!xyz"),
        ("API_KEYS", f"{S},other", S),
        *(("URL", f"postgres://me:{each}@db/app", each) for each in (f"P@ss{S}", f"a/b{S}")),
        ("URL", f"https://hooks.slack.com/services/T0/B0/{S}", S),
        (None, "curl -su me:open-sesame https://host", "open-sesame"),
        (None, f"aws configure set aws_secret_access_key {S}", S),
        (None, f"echo {S} | docker login --password-stdin", S),
        (None, f"python -c \"import hub; hub.login('{S}')\"", S),
        ("APP", ENTRA, ENTRA),
        ("CHANNEL", f"https://conda.example.com/t/{S}/team", S),
        ("ARGS", f"--fast --api-key {S}", S),
        ("URL", f"https://host/api?a=1&access_token={S}&b=2", S),
        ("URL", f"https://app.azurewebsites.net/api/f?code={S}{S}==", S + S),
        (None, f"pip install git+https://{S}@dev.azure.com/o/p/_git/r", S),
        (None, f"wandb login --relogin {HEX} && ls", HEX),
        (None, "curl -s -u me:open-sesame https://host", "open-sesame"),
        (None, f"fetch --user 'me:{S}'", S),
        (None, "docker login host -u me -p open-sesame", "open-sesame"),
        (None, f"OPENAI_KEY={S} python -V", S),
        (None, f"python -V --wandb-key \\\n  {HEX}", HEX),
    ],
)
def test_usual_names_and_forms(name, value, secret):
    job_file(
        "ls" if name else value,
        environment_variables={name: value} if name else {},
        description=f"it is {secret}",
    )
    assert warned()
    for kind in ("text", "json"):
        shown = said("submit", "job.yml", "--local", "--dry-run", "--format", kind)
        assert secret not in shown and "it is *" in shown


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("SORT_KEY", "created_at"),
        ("TARGET_KEY", "ValidationAccuracyTop5"),
        ("JOIN_KEY", "customer_identifier_2024"),
        ("CACHE_KEY", HEX),
        ("WEIGHTS_KEY", "meta-llama/Llama-3.1-8B-Instruct-2024-07-23/model.safetensors"),
        ("BLOB_KEY", "runs/2024-01-05T10-00-00/epoch10/step20000.pt"),
        ("FILE_PAT", "train-*-of-00128.tfrecord"),
        ("KEY_VAULT_ID", "11111111-2222-3333-4444-55555555abcd"),
        ("KEY_COLS", "userId2itemId2timestamp"),
        ("POSE_KEY", "ViTPoseBaseCoco256x192.pth"),
        ("AUTH_CLIENT", "72f988bf-86f1-41af-91ab-2d7cd011db47"),
        ("CUR_PWD", "workspace"),
        ("FIRST_PASS", "stage2_eval"),
        ("URL", "https://host:8080/users/me@example.com/files"),
        (None, "python -u pkg:train2024x && echo set the HF_TOKEN variable"),
        ("HELP", "https://forum.example.com/t/resnet50-runs-out-of-memory/12345"),
        (None, "python -V --key resnet50 --sas-file a1b2c3d4e5f6.txt --sort-key top1top5mean"),
        ("MONKEY", S),
        ("COMPAT", S),
        ("SECOND_PASS", "backward_only"),
        ("OPENAI_KEY", "$OPENAI_KEY_FROM_SOMEWHERE2"),
        (None, "docker run -u 1000:1000 --user appuser:appgroup nvidia/cuda:12.1.0"),
        (None, "pip install --user git+https://organisation-name@dev.azure.com/o/p/_git/r"),
        (None, "az login --identity && docker login myregistry2024.azurecr.io && mkdir -p logs1"),
        (None, "az login --tenant 72f988bf-86f1-41af-91ab-2d7cd011db47 --use-device-code"),
        (None, 'curl -u "me:$TOKEN" https://host; wandb login $WANDB_KEY'),
        (None, "cd src;PWD=/work python -u -m a.b:main --key accuracy"),
        (None, "ls abfss://container2024abcdefgh01@account.dfs.core.windows.net/x"),
    ],
)
def test_no_false_alarm(name, value):
    job_file("ls" if name else value, environment_variables={name: value} if name else {})
    assert not warned()
    job = amlio("submit", "job.yml", "--local", "--dry-run", "--format", "json").json["job"]
    assert (job["environment_variables"][name] if name else job["command"]) == value


def test_a_tokenizers_tokens_take_no_other_text_with_them():
    inputs = {"class_token": "person", "eos_token": 128001, "prompt": "a person 128001"}
    job_file(inputs=inputs)
    job = amlio("submit", "job.yml", "--local", "--dry-run").yaml
    assert (job["inputs"]["prompt"], job["inputs"]["eos_token"]) == ("a person 128001", 128001)


def test_a_long_run_of_capitals_is_judged_at_once():
    job_file(environment_variables={"OPENAI_KEY": "X" * 200 + "12345"})
    assert warned()


@pytest.mark.parametrize("password", ["postgres", "postgres1"])
def test_names_and_paths_in_json_stay_usable(password, monkeypatch, tmp_path):
    monkeypatch.setenv("AMLIO_HOME", str(tmp_path / HEX))
    monkeypatch.setenv("PWD", str(tmp_path / HEX))
    variables, name = {"POSTGRES_PASSWORD": password}, f"{password}-etl"
    job_file("ls ${{outputs.o}}", name=name, environment_variables=variables, outputs={"o": None})
    result = amlio("submit", "job.yml", "--local", "--format", "json")
    assert result.json["name"] == name and Path(result.json["outputs"]["o"]).is_dir()
    assert HEX in result.stderr and (name in result.stderr) == (password == "postgres")


def test_a_word_in_a_comment_is_no_secret():
    write("job.yml", "# the secret: training reads it\ncommand: echo training\n")
    assert amlio("submit", "job.yml", "--local", "--dry-run").yaml["command"] == "echo training"


VARIABLES = "command: ls\nenvironment_variables:\n  "


@pytest.mark.parametrize(
    "text",
    [
        f"command: >-\n  run --api-key\n  {S} ${{{{inputs.nope}}}}",
        f"command: >-\n  run --api-key\n  {S} a: b\n c",
        *(f"{VARIABLES}DB_PASSWORD: {start}{S}" for start in ("&s ", "-", "!", "*", "@", "a: ")),
        *(f"{VARIABLES}DB_PASSWORD: {start}{S},more" for start in ("!", "*", "'", "[")),
        f"{VARIABLES}DB_PASSWORD: 0123456712345",
        f"{VARIABLES}DB_PASSWORD:\n    {S}\n   : a: b",
        f"{VARIABLES}DB_PASSWORD: >-\n    {S}\nlimits: {{timeout: {S}}}",
        f"x-a: &a {S}\ncode: {S}\n{VARIABLES}DB_PASSWORD: *a",
        f'{VARIABLES}DB_PASSWORD: "a\\t{S}%41"\ncode: "a\\t{S}%41"',
        f"command: run --token ${{{{inputs.t}}}}\ninputs: {{t: {S}, nope: []}}",
        f"command: ls\ninputs:\n  api_key:\n    value: {S}\n    mode: direct",
        f"{VARIABLES}DB_PASSWORD: {S}\ncode: {'x' * 110}{S}",
    ],
)
def test_no_finding_shows_one(text):
    write("job.yml", f"environment: azureml:e:1\n{text}\n".encode())
    assert amlio("validate", "job.yml", "--strict").status == 1
    outputs = [said("validate", "job.yml", "--format", kind) for kind in FORMATS]
    outputs.append(said("submit", "job.yml", "--local", "--dry-run", "--debug"))
    for part in (S[:6], S[-6:], "123456712345", str(0o123456712345)):
        assert part not in "".join(outputs)


def test_a_plain_word_is_not_shown_by_its_own_warning():
    write("job.yml", "command: >-\n  run --password\n  swordfish\nenvironment: azureml:e:1\n")
    assert warned() and "swordfish" not in said("validate", "job.yml")


def test_one_from_the_command_line():
    assert S not in said("submit", "job.yml", "--set", "environment_variables.API_KEY", S)
    job_file("echo ${{inputs.t}}", environment_variables={"HF_TOKEN": "${{inputs.t}}"})
    for assignments in ([f"inputs.t={S}"], [f"tags.api_key={S}", f"limits.timeout={S}"]):
        flags = [word for each in assignments for word in ("--set", each)]
        assert S not in said("submit", "job.yml", "--local", "--dry-run", *flags)


def test_the_job_gets_it_and_compile_keeps_it_but_no_record_or_quote_has_it(home, monkeypatch):
    monkeypatch.setenv("INHERITED_TOKEN", HEX)
    variables = {"DB_PASSWORD": S}
    job_file(
        "echo $DB_PASSWORD $INHERITED_TOKEN; false",
        name="j",
        display_name=S,
        environment_variables=variables,
    )
    result = amlio_process("submit", "job.yml", "--local")
    assert result.stdout == f"{S} {HEX}\n" and f"    {'*' * len(S)} *" in result.stderr
    assert S not in result.stderr and HEX not in result.stderr
    assert S.encode() not in tree(home)["jobs/j/job.json"]
    assert amlio("compile", "job.yml").yaml["environment_variables"] == variables
    assert amlio("compile", "job.yml", "--format", "json").json["job"]["display_name"] == S


def test_python_programs_get_none_in_errors_or_warnings():
    write("job.yml", f"{VARIABLES}DB_PASSWORD: {S}\ncode: {S}\n")
    with pytest.raises(api.InvalidJob) as from_file:
        api.submit(Path("job.yml"), local=True)
    with pytest.raises(api.InvalidJob) as from_python:
        api.command(command="ls", code=HEX, environment_variables={"WANDB_KEY": HEX})
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        api.command(command=f"run --token {BASE64[1:]} {{inputs.a}}", inputs={"a": 1})
    texts = [form(each.value) for each in (from_file, from_python) for form in (str, repr)]
    texts += [str(each.message) for each in caught]
    assert "[secret]" in "".join(texts[4:])
    assert not any(secret in text for text in texts for secret in (S, HEX, BASE64[1:]))


@pytest.mark.parametrize(
    "text",
    [
        "Command '['tool', '--password', 'TEXT', '--fast']' returned 1",
        "['tool', '--password', 'two TEXT']",
        '["tool","--api-key","TEXT"]',
        '{"said": "[\\"tool\\", \\"--hub_token\\", \\"TEXT\\"]"}',
        "['python', '--wandb_key=TEXT'] exits with return code = 1",
        "('docker', 'login', 'host', '-u', 'me', '-p', 'TEXT')",
        "['curl', '-u', 'me:TEXT']",
        "unrecognized arguments: --sas TEXT",
        "git clone https://TEXT@host/r",
        "HTTP 401 for url <https://host/t/TEXT/team/linux-64>",
    ],
)
def test_the_forms_that_logs_have(text):
    assert redact(text.replace("TEXT", "made4up5key")).count("*") >= 11
    assert "made4" not in redact(text.replace("TEXT", "made4up5key"))


def test_other_lists_are_left_alone():
    text = "['input_ids', 'token_type_ids', '--use-token', '--key', 'accuracy', 'password', 'age']"
    assert redact(text) == text


def test_what_is_only_hidden_is_not_warned_of():
    job_file("python -V --key layer1conv2 https://team4you2@host/r https://host/t/topic")
    assert not warned()
