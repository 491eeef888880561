"""What amlio concludes that an environment holds, lacks, and holds in clashing versions."""

import subprocess
import sys
from pathlib import Path

import pytest

from amlio.checks import check
from amlio.environments.clashes import clashes, clashes_in
from amlio.environments.modules import package_for
from amlio.spec import Project
from amlio.spec.kinds import read_spec
from amlio.syntax.document import load_document
from docs import package_table
from tests.support.cli import write
from tests.support.environments import IMAGE, contents, docker_job, found, job_with, packages_job


@pytest.mark.parametrize(
    ("module", "package"),
    [
        ("cv2", "opencv-python-headless"),
        ("sklearn.linear_model", "scikit-learn"),
        ("PIL.Image", "pillow"),
        ("yaml", "pyyaml"),
        ("mlflow.sklearn", "mlflow"),
        ("xgboost", "xgboost"),
        ("tensorflow.keras", "tensorflow"),
        ("azure.ai.ml.entities", "azure-ai-ml"),
        ("azureml.data", "azureml-core"),
        ("google.protobuf", "protobuf"),
        ("google.cloud.storage", "google-cloud-storage"),
        ("never_heard.of", "never-heard"),
    ],
)
def test_the_package_for_an_import(module, package):
    assert package_for(module) == package


@pytest.mark.parametrize(
    ("pip", "conda", "present", "missing"),
    [
        (["numpy"], [], "numpy.linalg os setuptools", "pandas yaml never_heard"),
        (["scikit-learn"], [], "sklearn joblib scipy numpy", "pandas matplotlib"),
        (["mlflow"], [], "mlflow pandas yaml google.protobuf", "azureml.mlflow torch"),
        (["azureml-mlflow"], [], "mlflow azure.identity azure", "azure.ai.ml"),
        (["pandas[excel]"], [], "openpyxl", ""),
        (["hydra-core", "xgboost"], [], "hydra omegaconf yaml xgboost scipy", "lightgbm"),
        (["torch"], [], "torch jinja2", "numpy torchvision"),
        (["torch==1.7.1"], [], "numpy", "pandas"),
        ([], ["pytorch", "py-opencv", "seaborn"], "torch cv2 statsmodels", "sklearn"),
        (["mlflow", "never-heard"], [], "torch anything", "azureml.mlflow"),
        (["mlflow", "azureml-never-heard"], [], "azureml.mlflow", ""),
        (["git+https://example.com/a.git"], [], "torch azureml.mlflow", ""),
        (["-i https://example.com/simple", "acme-tools"], [], "mine", ""),
        (["numpy=1"], [], "numpy pandas", ""),
    ],
)
def test_what_an_environment_lacks(pip, conda, present, missing):
    held = contents(packages_job(pip, ["python=3.11", *conda]))
    modules = f"{present} {missing}".split()
    assert [each for each in modules if held.lacks(each)] == missing.split()


@pytest.mark.parametrize(
    ("environment", "python", "lacks_pandas"),
    [
        ("azureml:mine:1", None, False),
        ({"image": "python:3.9.18-slim"}, (3, 9), True),
        ({"image": "python:3"}, None, True),
        ({"image": "mcr.microsoft.com/azureml/minimal-py312-inference"}, (3, 12), False),
        ({"image": "nvcr.io/nvidia/pytorch:24.04-py3"}, None, False),
        ({"image": "me.azurecr.io/python:3.9"}, None, False),
        ({"image": IMAGE, "conda_file": {"dependencies": ["python>=3.9,<3.10"]}}, (3, 9), True),
        ({"image": IMAGE, "conda_file": {"dependencies": ["python>=3.9"]}}, None, True),
        ({"image": IMAGE, "conda_file": "gone.yml"}, None, False),
        ({"build": {"path": "gone"}}, None, False),
    ],
)
def test_each_way_to_give_an_environment(environment, python, lacks_pandas):
    held = contents(job_with(environment))
    assert (held.python, held.lacks("pandas")) == (python, lacks_pandas)


CONDA = f"FROM {IMAGE}\nENV HOME_=/envs/a\nRUN conda create -y -p $HOME_ python=3.10\n"


@pytest.mark.parametrize(
    ("dockerfile", "python", "lacks_pandas"),
    [
        ("FROM python:3.11\nRUN apt-get install -y git && pip install tqdm", (3, 11), True),
        ("ARG V=3.12\nFROM python:$V AS a\nFROM a\nRUN pip install seaborn", (3, 12), False),
        ("FROM python:3.11\nRUN apt-get install -y python3-pandas", (3, 11), False),
        ("FROM python:3.11\nRUN sh install.sh", (3, 11), False),
        ("FROM python:3.11\nCOPY mine.py /x/", (3, 11), False),
        ("FROM python:3.11\nCOPY --from=a/b /x /x", (3, 11), False),
        ("FROM python:3.11\nCOPY r.txt .\nRUN pip install -r r.txt", (3, 11), True),
        (
            "FROM python:3.11\nCOPY r.txt .\nRUN echo a >>r.txt; pip install -r r.txt",
            (3, 11),
            False,
        ),
        ("FROM python:3.11\nRUN python -m venv /v\nENV PATH=/v/bin:$PATH", (3, 11), True),
        ("FROM python:3.11\nENV PATH=/opt/conda/bin:$PATH", None, True),
        (CONDA + "ENV PATH $HOME_/bin:$PATH\nRUN pip install tqdm", (3, 10), True),
        (CONDA + "ENV PATH=$HOME_/bin:$PATH\nRUN /opt/x/bin/pip install pandas", (3, 10), False),
        (CONDA, None, False),
    ],
)
def test_what_a_dockerfile_holds(dockerfile, python, lacks_pandas):
    held = contents(docker_job(dockerfile, {"mine.py": "", "r.txt": "tqdm"}))
    assert (held.python, held.lacks("pandas")) == (python, lacks_pandas)


def test_a_dockerfiles_variables_and_the_file_to_edit():
    dockerfile = 'FROM python\nENV A=1 PYTHONPATH="/a b:$PYTHONPATH"\nCOPY r.txt .\n'
    assert contents(docker_job(dockerfile, {"r.txt": ""})).file_to_edit == "docker/Dockerfile"
    held = contents(docker_job(dockerfile + "RUN pip install -r r.txt\n"))
    assert held.file_to_edit == "docker/r.txt"
    assert held.variables == {"A": "1", "PYTHONPATH": "/a b:$PYTHONPATH"}


def test_a_steps_environment_starts_at_its_component():
    write("parts/envs/conda.yml", "dependencies: [python=3.9]\n")
    write("parts/envs/env.yml", f"image: {IMAGE}\nconda_file: conda.yml\n")
    write("parts/a.yml", "command: ls\nenvironment: file:envs/env.yml\n")
    write(
        "parts/b.yml", f"command: ls\nenvironment: {{image: {IMAGE}, conda_file: envs/conda.yml}}"
    )
    write(
        "job.yml",
        "type: pipeline\njobs: {a: {component: parts/a.yml}, b: {component: parts/b.yml}}",
    )
    pipeline = read_spec("job", load_document(Path("job.yml")), Project())
    held = [contents(step) for step in pipeline.steps.values()]
    assert [(e.python, e.file_to_edit) for e in held] == [((3, 9), "parts/envs/conda.yml")] * 2


def test_an_edit_is_seen_by_a_program_that_lives_on():
    assert contents(packages_job(conda=["python=3.10"])).python == (3, 10)
    assert contents(packages_job(conda=["python=3.12"])).python == (3, 12)


def test_a_solved_set_decides():
    held = contents(packages_job(["never-heard"], ["python"]))
    solved = held.with_solved(
        {"python": "3.12.4", "never-heard": "1", "pytorch": "2.4", "Pillow-SIMD": "9", "six": "1"}
    )
    modules = ["torch", "PIL", "six", "its_own_name", "pandas", "yaml"]
    assert [each for each in modules if solved.lacks(each)] == ["pandas", "yaml"]
    assert (held.python, solved.python, held.lacks("pandas")) == (None, (3, 12), False)
    (clash,) = clashes_in(held.with_solved({"pandas": "1.5.3", "numpy": "2.0.2"}))
    assert (clash.package, clash.partner) == ("pandas 1.5.3", "numpy 2.0.2")
    assert not list(clashes_in(held.with_solved({"pandas": "1.5.3", "numpy": "1.26.4"})))


@pytest.mark.parametrize(
    ("pip", "conda", "line"),
    [
        ("pandas==1.5.3 scikit-learn==1.2.2 numpy>=2", "python=3.11", 6),
        ("pandas<2 scikit-learn==1.2.2 matplotlib tqdm==4.66.5", "python=3.11", 4),
        ("pandas==1.5.3", "python=3.11 numpy", 3),
        ("pandas==1.5.3", "python=3.8", None),  # It has no numpy 2.
        ("pandas==1.5.3 numpy<2", "python=3.11", None),
        ("pandas==1.5.3", "python=3.11 numpy=1.26", None),
        ("pandas==2.1.4", "python=3.11", None),  # This release holds numpy back itself.
        ("pandas==1.5.3 scipy==1.10.1", "python=3.11", None),
        ("pandas==1.5.3 never-heard", "python=3.11", None),
        ("", "python=3.11 pandas=1.5.3 numpy", None),
        ("pandas==2.1.4", "python=3.11 numpy=2", None),  # pip replaces conda's numpy.
        ("torch==2.0.1", "python=3.11", None),  # Nothing installs numpy.
        ("torch==2.0.1 torchvision==0.15.2", "python=3.11", 4),
        ("azure-ai-ml==1.24.0", "python=3.11", 4),
        ("azure-ai-ml==1.24.0 marshmallow==3.26.1", "python=3.11", None),
        ("azureml-mlflow==1.57.0", "python=3.11", 4),
        ("mlflow azureml-mlflow", "python=3.11", 4),
        ("azureml-mlflow mlflow", "python=3.11", None),  # pip settles the plugin first.
        ("mlflow azureml-mlflow>=1.62", "python=3.11", None),
        ("mlflow==3.5.0 azureml-mlflow", "python=3.11", None),
        ("azureml-mlflow mlflow==3.19.0", "python=3.11", 5),
        ("mlflow<3 azureml-mlflow==1.57.0", "python=3.11", None),
        ("mlflow==2.9.2", "python=3.11", 4),
        ("mlflow==2.9.2 setuptools<82", "python=3.11", None),
        ("mlflow==2.9.2", "python=3.8", None),
    ],
)
def test_known_clashes(pip, conda, line):
    expected = [f"conda.yml:{line} warning version-clash"] if line else []
    assert found(packages_job(pip.split(), conda.split())) == expected


@pytest.mark.parametrize("clash", clashes(), ids=lambda each: each.package[0])
def test_each_row_of_the_table_is_found_and_has_a_source(clash):
    pins = [clash.package[0] + clash.versions, clash.partner[0] + clash.partner_versions]
    assert clash.fix in [each.hint for each in check(packages_job(pins)).findings]
    assert clash.source.startswith(("https://", "Reproduced"))


def test_a_later_run_of_pip_mends_a_clash():
    first = "FROM python:3.11\nRUN pip install pandas==1.5.3 numpy==2.0.2\n"
    assert found(docker_job(first)) == ["Dockerfile:2 warning version-clash"]
    assert found(docker_job(first + "RUN pip install 'numpy<2'\n")) == []


def test_the_table_is_made_from_metadata(monkeypatch):
    requires = [
        "numpy<2,>1",
        "b[x]",
        'c; extra == "plot"',
        'd; extra == "dev"',
        'e; os_name == "nt"',
    ]
    metadata = "Name: My_Thing\nVersion: 1\n" + "".join(f"Requires-Dist: {e}\n" for e in requires)
    write("site/a.dist-info/METADATA", metadata)
    write("site/a.dist-info/RECORD", "azure/ai/thing/a.py,,\nazure/__init__.py,,\nthing.py,,\n")
    monkeypatch.setattr(package_table, "TABLE", write("table.txt", "kept |\n"))
    package_table.main(["site"])
    assert Path("table.txt").read_text().splitlines()[-2:] == [
        "kept |",
        "my-thing | azure.ai.thing thing | b b[] numpy:<2 | c",
    ]


def test_a_plain_conda_file_needs_neither_packaging_nor_the_docker_reader():
    packages_job(["requests[socks]>=2.31,<3", "tomli; python_version < '3.11'"])
    command = [sys.executable, "-X", "importtime", "-m", "amlio", "validate", "job.yml"]
    imported = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert "environments.clashes" in imported
    assert "packaging" not in imported and "docker_syntax" not in imported
