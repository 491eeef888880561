"""The rules about Docker builds."""

import os

import pytest

from tests.support.cli import amlio, write
from tests.support.environments import contents, docker_job, findings, found, job_with

FROM = "FROM python:3.11\n"
INSTALL = FROM + "COPY requirements.txt /tmp/\nRUN pip install -r /tmp/requirements.txt\n"
FILES = {"a.txt": "", "src/b.txt": "", "my file": ""}


@pytest.mark.parametrize(
    ("lines", "place", "fix"),
    [
        ("COPY b.txt .", "2 error", "'a.txt'|paths start"),
        ("copy --chown=1:1 a.txt \\\n  # Why.\n\n  gone /x/", "5 error", "paths start"),
        ('ADD ["gone", "/x"]', "2 error", "paths start"),
        ("COPY docker/a.txt .", "2 error", "write 'a.txt'"),
        ("COPY src\\b.txt .", "2 error", "forward slashes"),
        ("COPY job.yml .", "2 error", "outside the context"),
        ("COPY ../job.yml .", "2 error", "move it"),
        ("COPY ../a.txt .", "2 warning", "move it"),
        ("ARG NAME=gone\nCOPY ${NAME}.txt .", "3 error", "paths start"),
        ("COPY *.whl /x/", "2 warning", "from the top of the build context"),
        ("COPY gone .\nRUN pip install -r gone", "2 error", "paths start"),
        ("RUN pip install -r a.txt", "2 error", "COPY a.txt /a.txt"),
        ("COPY a.txt /tmp/\nWORKDIR /app\nRUN pip install -qr a.txt", "4 error", "/app/a.txt"),
        ("COPY gone .\nFROM python:3.11\nCOPY --from=0 /gone .", "2 error", "paths start"),
    ],
)
def test_a_file_that_the_build_lacks(lines, place, fix):
    job = docker_job(f"{FROM}{lines}\n", FILES)
    assert found(job) == [f"Dockerfile:{place} missing-in-build"]
    assert any(each in findings(job)[0].hint for each in fix.split("|"))


@pytest.mark.parametrize(
    "lines",
    [
        'COPY . .\nCOPY ./src/ /a.txt src/../a.txt /x/\nCOPY ["my file", "/x"]',
        "COPY s?c/*.txt /x/\nCOPY a.txt optional* /x/\nCOPY optional.tx[t] /x/",
        "COPY --from=other/image:1 /gone /x\nADD https://example.com/gone git@example.com:a /x/",
        "COPY <<END /x\nCOPY gone .\nEND\nRUN cat <<-'A' >b\n\tCOPY gone .\n\tA",
        "ARG NAME\nCOPY $NAME ${OTHER:-x} {{ template }} /x/",
        "ONBUILD COPY gone .\n# COPY gone .\nRUN echo \\\n COPY gone .",
        "COPY gone .\nFROM python:3.11",
        "{% if gpu %}\nCOPY gone .\n{% endif %}",
        "RUN git clone https://example.com/a && pip install -r a/requirements.txt",
        "RUN pip freeze >old.txt && pip install -r old.txt",
        "RUN --mount=type=bind,source=a.txt,target=/r.txt pip install -r /r.txt",
        "COPY src /app\nRUN cd /app && python -m pip install --timeout 60 -r b.txt",
        "RUN pip install a==1 && pip install a==2 'b>=1,<2' c=={{ version }} d==$(cat v) 2>&1",
        "COPY a.txt .\nRUN pip install /tmp/build/a.whl . && conda env create -f a.txt",
        "ENV SKLEARN_ALLOW_DEPRECATED_SKLEARN_PACKAGE_INSTALL=True\nRUN pip install sklearn",
    ],
)
def test_unusual_but_valid_dockerfiles_are_quiet(lines):
    assert found(docker_job(f"{FROM}{lines}\n", FILES)) == []


def test_the_escape_directive():
    dockerfile = "# escape=`\n" + FROM + "COPY src\\b.txt `\n  gone C:\\x\\\n"
    assert found(docker_job(dockerfile, FILES)) == ["Dockerfile:4 error missing-in-build"]


@pytest.mark.parametrize(
    ("ignore_files", "reason"),
    [
        ({".dockerignore": "src"}, ".dockerignore"),
        ({".dockerignore": "**/*.txt"}, ".dockerignore"),
        ({".dockerignore": "*\n!a.txt"}, ".dockerignore"),
        ({".dockerignore": "*.txt"}, None),  # Unlike git's, it is only about the top.
        ({".dockerignore": "*\n!src/b.txt"}, None),
        ({".dockerignore": "src", "Dockerfile.dockerignore": ""}, None),
        ({".dockerignore": "src", ".amlignore": ".dockerignore"}, None),
        ({".gitignore": "*.txt"}, ".gitignore"),
        ({".gitignore": "*.txt", ".amlignore": ""}, None),
        ({".amlignore": "src/"}, ".amlignore"),
    ],
)
def test_a_source_that_is_left_out(ignore_files, reason):
    job = docker_job(FROM + "COPY src/b.txt .\n", FILES | ignore_files)
    assert [each.message.split()[-1] for each in findings(job)] == ([reason] if reason else [])


def test_secrets_and_empty_folders_are_not_uploaded():
    os.makedirs("docker/empty")
    job = docker_job(FROM + "COPY .env .\nCOPY empty /x\n", {".env": ""})
    assert found(job) == [
        f"Dockerfile:{each} missing-in-build" for each in ("2 error", "3 warning")
    ]


def test_a_dockerfile_that_does_not_reach_the_build():
    expected = ["job.yml:2 error invalid-build"]
    assert found(docker_job(FROM.encode("utf-16"))) == expected
    assert found(docker_job(FROM, {".amlignore": "Dockerfile"})) == expected
    write("Dockerfile", FROM)
    assert (
        found(job_with({"build": {"path": "docker", "dockerfile_path": "../Dockerfile"}}))
        == expected
    )
    assert found(job_with({"build": {}})) == expected


@pytest.mark.parametrize("given", ["docker/gpu.Dockerfile", "jobs/docker/gpu.Dockerfile"])
def test_a_dockerfile_given_from_above_is_fixed(given):
    write("jobs/docker/gpu.Dockerfile", FROM)
    job = "command: ls\nenvironment:\n  build:\n    path: docker\n    dockerfile_path: {}\n"
    path = write("jobs/job.yml", job.format(given))
    assert amlio("validate", path, "--fix").status == 0
    assert path.read_text() == job.format("gpu.Dockerfile")


@pytest.mark.parametrize(
    ("lines", "severity"),
    [
        ("RUN conda activate a", "error"),
        ("RUN conda init bash && conda activate a\nRUN conda activate a", "error"),
        ('SHELL ["/bin/bash", "-c"]\nRUN conda activate a', "error"),
        ("RUN bash -c 'conda activate a && ls'", "error"),
        ("RUN conda activate a; ls", "warning"),
        ("RUN . /opt/conda/etc/profile.d/conda.sh && conda activate a", None),
        ('RUN eval "$(conda shell.bash hook)" && conda activate a', None),
        ('SHELL ["/bin/bash", "--login", "-c"]\nRUN conda activate a', None),
        ("RUN bash -ic 'conda activate a'", None),
        ("RUN echo 'conda activate a' >> ~/.bashrc", None),
    ],
)
def test_conda_activate(lines, severity):
    job = docker_job(f"FROM continuumio/miniconda3\n{lines}\n")
    expected = [f"{severity} conda-activate"] if severity else []
    assert [each.partition(" ")[2] for each in found(job)] == expected


@pytest.mark.parametrize(
    ("lines", "verdict"),
    [
        ("RUN pip install \\\n  a \\\n  b=1", "4 error invalid-requirement"),
        ("RUN pip install b=1 || true", "2 warning invalid-requirement"),
        ("RUN pip install --some-new-option b=1", "2 warning invalid-requirement"),
        ("RUN pip install numpy>=1.20", "2 warning invalid-requirement"),
        ("RUN pip install numpy<2", "2 error invalid-requirement"),
        ('RUN ["pip", "install", "sklearn"]', "2 error not-a-package"),
        ("RUN set -x -o errexit; pip install sklearn; ls", "2 error not-a-package"),
        ("RUN set -e; pip install b=1 && echo ok; ls", "2 warning invalid-requirement"),
        ("RUN set -e; ls; pip install b=1 && echo ok", "2 error invalid-requirement"),
        ('SHELL ["sh", "-ec"]\nRUN pip install b=1 | tee log', "3 warning invalid-requirement"),
        ("RUN <<END\nset -e\npip install sklearn\nls\nEND", "4 error not-a-package"),
        ("ARG V=2\nRUN pip install a==1 a==$V", "3 error conflicting-pins"),
        ("RUN conda create -y -n a python=3.1", "2 error unknown-python"),
        ("RUN pip install a=1\nFROM python\nCOPY --from=0 /a /a", "2 error invalid-requirement"),
        ("RUN pip install pandas==1.5.3", "2 warning version-clash"),
    ],
)
def test_a_mistake_in_what_is_installed(lines, verdict):
    assert found(docker_job(f"{FROM}{lines}\n")) == [f"Dockerfile:{verdict}"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_findings_point_into_a_requirements_file_however_it_was_saved(encoding, newline):
    lines = ["# Pins.", "a==1 \\", "  --hash=sha256:00", "-r more/b.txt  # The rest.", "c=1", ""]
    files = {"requirements.txt": newline.join(lines).encode(encoding), "more/b.txt": "\na==2\n"}
    dockerfile = FROM + "WORKDIR /app\nCOPY . .\nRUN pip install \\\n -r requirements.txt\n"
    assert found(docker_job(dockerfile.replace("\n", newline).encode(), files)) == [
        "b.txt:2 error conflicting-pins",
        "requirements.txt:5 error invalid-requirement",
    ]


@pytest.mark.parametrize(
    "edit",
    ["sed -i /pywin32/d /tmp/requirements.txt", "ls >/tmp/requirements.txt", "sed -i 1d *.txt"],
)
def test_a_file_that_the_build_edits_is_not_judged(edit):
    files = {"requirements.txt": "pywin32\n"}
    assert found(docker_job(INSTALL, files)) == ["requirements.txt:1 error not-for-linux"]
    assert found(docker_job(INSTALL.replace("RUN", f"RUN {edit} &&"), files)) == []


def test_a_pattern_for_other_files_edits_none_of_them():
    dockerfile = INSTALL.replace("RUN", "RUN rm -rf /var/lib/apt/lists/* &&")
    files = {"requirements.txt": "pywin32\n"}
    assert found(docker_job(dockerfile, files)) == ["requirements.txt:1 error not-for-linux"]


def test_constraints_bind_only_what_is_installed():
    dockerfile = FROM + "COPY c.txt .\nRUN pip install -c c.txt a==1\n"
    job = docker_job(dockerfile, {"c.txt": "b==1\nb==2\na==2\n"})
    assert found(job) == ["c.txt:3 error conflicting-pins"]


def test_a_conda_file_in_a_build_may_name_the_files_beside_it():
    dockerfile = "FROM condaforge/miniforge3\nCOPY . /x\nRUN conda env create -f /x/env.yml\n"
    files = {"env.yml": "dependencies: [python, {pip: [-r r.txt, -e .]}]\n", "r.txt": "sklearn\n"}
    assert found(docker_job(dockerfile, files)) == ["r.txt:1 error not-a-package"]


def test_a_comment_in_the_dockerfile_silences_a_rule():
    assert found(docker_job(FROM + "# amlio: ignore[missing-in-build]\nCOPY built.whl .\n")) == []


def test_cycles_and_huge_files_are_passed_over():
    assert found(docker_job(INSTALL, {"requirements.txt": "-r requirements.txt\n" * 3})) == []
    os.symlink(".", "docker/again")
    growing = "ENV A=x\n" + "ENV A=$A$A$A\n" * 100
    assert found(docker_job(FROM + growing + "COPY again /x\nRUN " + "conda run " * 900)) == []
    assert found(docker_job(FROM + "COPY gone .\n" * 50_000)) == []


@pytest.mark.parametrize(
    "instruction",
    [
        "RUN SKLEARN_ALLOW_DEPRECATED_SKLEARN_PACKAGE_INSTALL=True pip install sklearn",
        "COPY . /app\nWORKDIR /app\nRUN (cd src && pip install -r b.txt) && pip install -r a.txt",
        "# amlio: ignore[invalid-requirement]\nRUN pip install \\\n  tqdm \\\n  numpy=1",
    ],
)
def test_builds_that_look_wrong_but_are_not_reported(instruction):
    assert found(docker_job(FROM + instruction + "\n", FILES)) == []


def test_a_variable_before_pip_is_one_of_its_options():
    held = contents(docker_job(FROM + "RUN PIP_INDEX_URL=https://example.com pip install a\n"))
    assert [each.value for each in held.pip_options] == ["https://example.com"]


@pytest.mark.parametrize(
    "instruction",
    [
        "ENV PATH=/opt/miniforge3/bin:$PATH",
        "COPY --from=python:3.12 /usr/local /usr/local",
        "RUN conda install -n other python=3.12",
    ],
)
def test_a_build_may_change_its_python(instruction):
    assert contents(docker_job(FROM)).python == (3, 11)
    assert contents(docker_job(FROM + instruction + "\n")).python is None


def test_a_secret_of_the_dockerfile_is_not_quoted():
    job = docker_job(FROM + "ARG FEED_TOKEN=Zq81xK3mP9wL4vB7nR2t\nRUN pip install a=$FEED_TOKEN\n")
    (finding,) = findings(job)
    assert "Zq81" not in str(finding)
