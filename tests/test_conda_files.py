"""The rules about conda files and the requirements in them."""

import pytest
from packaging.requirements import InvalidRequirement, Requirement
from packaging.specifiers import SpecifierSet

from amlio.environments.versions import pip_range
from tests.support.cli import amlio, write
from tests.support.environments import IMAGE, conda_job, findings, found, job_with, packages_job

PYTHON = "dependencies:\n  - python=3.11\n"


@pytest.mark.parametrize(
    ("content", "place"),
    [
        ("dependencies:\n\t- python\n", "conda.yml:2 error"),
        ("numpy==1.26.4\ntqdm\n", "job.yml:2 error"),
        ("FROM python:3.11\nRUN ls\n", "job.yml:2 error"),
        ("- python\n", "job.yml:2 error"),
        ("# Nothing yet.\n", "job.yml:2 warning"),
        ("image: x\nconda_file: y.yml\n", "job.yml:2 warning"),
        ("name: x\n", "conda.yml:1 warning"),
        ("name: x\ndependancies: [python]\n", "conda.yml:2 warning"),
        ("channel: [conda-forge]\n" + PYTHON, "conda.yml:1 warning"),
        ("channels: conda-forge\n" + PYTHON, "conda.yml:1 error"),
        ("dependencies:\n  python=3.11\n  numpy\n", "conda.yml:1 error"),
        (PYTHON + "dependencies: [pip]\n", "conda.yml:3 warning"),
        (PYTHON + "pip:\n  - tqdm\n", "conda.yml:3 warning"),
        (PYTHON + "  - pip:\n  - torch\n", "conda.yml:3 warning"),
        (PYTHON + "  - pip:\n  - -r a.txt\n  - -r b.txt\n", "conda.yml:3 error"),
        (PYTHON + "  - pip: tqdm\n", "conda.yml:3 error"),
        (PYTHON + "  - pip: [a]\n  - pip: [b]\n", "conda.yml:4 warning"),
        (PYTHON + "  - pip:\n    - numpy: 1.26\n", "conda.yml:4 error"),
        (PYTHON + "  - pips:\n    - numpy\n", "conda.yml:3 error"),
        (PYTHON + "  -\n  - numpy\n", "conda.yml:3 error"),
        (PYTHON.encode("utf-16"), "conda.yml:1 error"),
    ],
)
def test_a_file_of_the_wrong_shape_gives_one_finding(content, place):
    assert found(conda_job(content)) == [f"{place} invalid-conda-file"]


@pytest.mark.parametrize(
    "content",
    [
        "name: x\nprefix: /Users/me/x\nvariables: {A: b}\nchannels: []\n" + PYTHON,
        PYTHON + "  - pip:\n",
        PYTHON + "  - pip:\n    - tqdm # A comment.\n    # - sklearn\n",
        "x-base: &base [tqdm]\n" + PYTHON + "  - pip: *base\n",
        b"\xef\xbb\xbf" + PYTHON.replace("\n", "\r\n").encode(),
        PYTHON + "  - pip:\n    - azureml-core=={{latest-pypi-version}}\n",
    ],
)
def test_unusual_but_valid_files_are_quiet(content):
    assert found(conda_job(content)) == []


@pytest.mark.parametrize(
    ("line", "verdict", "fix"),
    [
        ("numpy=1.26", "error invalid-requirement", "'numpy==1.26.*'"),
        ("numpy=>1.26", "error invalid-requirement", "'numpy>=1.26'"),
        ("numpy 1.26", "error invalid-requirement", "'numpy==1.26'"),
        ("numpy=1.26=py311_0", "error invalid-requirement", "'numpy==1.26'"),
        ("pip install numpy", "error invalid-requirement", "'numpy'"),
        ("numpy==latest", "error invalid-requirement", "NAME==VERSION"),
        ("numpy scipy", "error invalid-requirement", "one package"),
        ("numpy>=1.20.*", "warning invalid-requirement", "'numpy>=1.20'"),
        ("numpy>=1<2", "warning invalid-requirement", "'numpy>=1,<2'"),
        ("numpy --no-deps", "error invalid-requirement", "remove it"),
        ("--upgrade", "error invalid-requirement", "remove it"),
        ("--extra-index-url", "error invalid-requirement", "this line"),
        ("torch --index-url https://example.com/s", "warning invalid-requirement", "of its own"),
        ("-i https://example.com/s torch", "warning invalid-requirement", "of its own"),
        ("-r file:requirements.txt", "error local-requirement", "list its packages"),
        ("-c constraints.txt", "error local-requirement", "list its packages"),
        ("-e .", "error local-requirement", "COPY"),
        ("mine-1.0-py3-none-any.whl", "error local-requirement", "COPY"),
        ("/opt/mine", "error local-requirement", "COPY"),
        ("six @ file:///croot/six_1/work", "error local-requirement", "NAME==VERSION"),
        ("--find-links wheels", "warning local-requirement", "index"),
        ("sklearn", "error not-a-package", "scikit-learn"),
        ("sklearn==0.0.post12", "error not-a-package", "scikit-learn"),
        ("PIL", "error not-a-package", "pillow"),
        ("pickle", "error not-a-package", "remove"),
        ("tensorflow-gpu", "error not-a-package", "tensorflow"),
        ("python==3.11", "error not-a-package", "conda"),
        ("pywin32", "error not-for-linux", "remove"),
        ("numpy>=2,<1", "error conflicting-pins", "bounds"),
    ],
)
def test_a_mistake_under_pip(line, verdict, fix):
    job = packages_job([line])
    assert found(job) == [f"conda.yml:4 {verdict}"] and fix in findings(job)[0].hint


@pytest.mark.parametrize(
    "lines",
    [
        ["requests [socks] >= 2.31 , < 3", "Requests!=2.32.0", "numpy (>=1.20)"],
        [
            "numpy==1.26.4 --hash=sha256:00",
            "--pre",
            "--no-binary :all:",
            "--extra-index=https://a.b",
        ],
        ["mine @ git+https://example.com/a.git@v1", "-e git+https://example.com/b.git#egg=b"],
        ["-r https://example.com/requirements.txt", "https://example.com/a-1-py3-none-any.whl"],
        ["torch==2.4.1+cu118", "torch==2.4.1", "torch>=2.4"],
        ["a==1; python_version < '3.11'", "a==2; python_version >= '3.11'"],
        ["a==1; platform_machine == 'arm64'", "a==2; platform_machine != 'arm64'"],
        ["pywin32; sys_platform == 'win32'", "sklearn; os_name == 'nt' or python_version < '3'"],
        ["sklearn==0.0", "tensorflow-gpu==2.10.1", "argparse", "dataclasses;"],
        ["${PACKAGE}", "numpy==${VERSION}", "tqdm==4.66.5 \\", "--hash=sha256:00"],
    ],
)
def test_what_pip_takes_is_quiet(lines):
    assert found(packages_job(lines)) == []


@pytest.mark.parametrize(
    ("spec", "verdict"),
    [
        ("-r requirements.txt", "error invalid-requirement"),
        ("git+https://example.com/a.git", "error invalid-requirement"),
        ("numpy>=1.2 <2", "error invalid-requirement"),
        ("numpy==", "error invalid-requirement"),
        ("numpy, scipy", "error invalid-requirement"),
        ("pip - numpy - scipy", "error invalid-requirement"),
        ("tomli; python_version < '3.11'", "error invalid-requirement"),
        ("python3.11", "error invalid-requirement"),
        ("ray[tune]==2.9", "warning invalid-requirement"),
        ("sklearn", "error not-a-package"),
        ("os", "error not-a-package"),
        ("vs2015_runtime=14.27=h5e58377_2", "error not-for-linux"),
        ("python=3.1", "error unknown-python"),
        ("python=311", "error unknown-python"),
        ("python=3.8.30", "error unknown-python"),
        ("python>=4", "error unknown-python"),
        ("python=3.20", "warning unknown-python"),
    ],
)
def test_a_mistake_in_condas_list(spec, verdict):
    assert found(packages_job(conda=[spec])) == [f"conda.yml:2 {verdict}"]


def test_what_conda_takes_is_quiet():
    specs = [
        *("python>=3.1", "python 3.11.*", "python=3.11.9=h955ad1f_0", "numpy==1.26", "numpy=1"),
        *("pytorch::pytorch=2.1=*cuda*", "scipy >=1.2, <2|>=3", "pandas[version='>=2']", "time"),
        *("openssl=1.1.1w", "openssl=1.1.1", "_libgcc_mutex=0.1=main", "x264=1!164.3095", "a=*"),
    ]
    assert found(packages_job(conda=specs)) == []


@pytest.mark.parametrize(
    ("pip", "conda", "line"),
    [
        (["numpy==1.26.4", "NumPy>=2"], ["python"], 5),
        (["a[x]==1.0", "a[y]==1.0.post1"], ["python"], 5),
        (["a==1.2", "a!=1.2"], ["python"], 5),
        (["a~=1.4.2", "a>=1.5; python_version > '3.10'"], ["python=3.11"], 5),
        ([], ["python=3.10", "python=3.11"], 3),
        (["numpy==1.26.4"], ["python", "numpy=1.24"], None),  # pip replaces conda's.
    ],
)
def test_pins_that_contradict(pip, conda, line):
    expected = [f"conda.yml:{line} error conflicting-pins"] if line else []
    assert found(packages_job(pip, conda)) == expected


def test_ranges_never_refuse_a_version_that_pip_allows():
    versions = ["1", "1.0.1", "1.2rc1", "1.2", "1.2.post1", "1.2+cpu", "1.2.9", "1.10", "2.0.dev1"]
    bounds = [f"{sign}{v}" for sign in ("==", "!=", "<", "<=", ">", ">=") for v in versions]
    for bound in [each for each in bounds if "+" not in each] + ["~=1.2", "~=1.2.0", "==1.2.*"]:
        for version in SpecifierSet(bound).filter(versions, prereleases=True):
            assert not (pip_range(bound) & pip_range(f"=={version}")).is_empty, (bound, version)


@pytest.mark.parametrize(
    "line", ["a~=1", "a~=1.0", "a>=1.*", "a==1.*", "a-", "a[b,]", "a[b c]", "a==1,", "a;b", "é==1"]
)
def test_a_line_has_a_finding_just_if_packaging_refuses_it(line):
    try:
        is_refused = not Requirement(line)
    except InvalidRequirement:
        is_refused = True
    assert bool(found(packages_job([line]))) == is_refused


def test_a_custom_image_or_index_may_have_anything():
    assert found(packages_job(["/opt/mine", "-r /opt/a.txt"], image="me.azurecr.io/base")) == []
    job = packages_job(["--extra-index-url https://example.com/simple", "yaml"])
    assert found(job) == ["conda.yml:5 warning not-a-package"]


def test_an_export_gives_one_finding():
    assert found(packages_job(["pywin32"], ["vc=14.2", "ucrt"])) == [
        "conda.yml:2 error not-for-linux"
    ]
    from_macos = "dependencies:\n  - python=3.11.5=hb885b13_0\nprefix: /Users/me/envs/a\n"
    assert found(conda_job(from_macos)) == ["conda.yml:2 warning not-for-linux"]
    frozen = [f"{name} @ file:///C:/b/{name}/work" for name in "abc"]
    assert found(packages_job(frozen)) == ["conda.yml:4 error local-requirement"]


@pytest.mark.parametrize(
    "image", ["python:3.11-slim", "docker.io/library/ubuntu", "nvidia/cuda:12"]
)
def test_an_image_without_conda(image):
    assert found(packages_job(image=image)) == ["job.yml:2 error image-without-conda"]


def test_an_inline_conda_file_is_marked_in_the_job():
    job = job_with({"image": IMAGE, "conda_file": {"dependencies": ["python", {"pip": ["a=1"]}]}})
    (finding,) = findings(job)
    position = finding.position
    assert position.source_line[position.column - 1 :][: position.width] == '"a=1"'


def test_a_shared_file_is_reported_once_and_can_be_silenced_where_it_is():
    write("parts/env.yml", f"name: e\nimage: {IMAGE}\nconda_file: conda/a.yml\n")
    write("parts/fit.yml", "name: fit\ntype: command\ncommand: ls\nenvironment: file:env.yml\n")
    steps = "{a: {component: parts/fit.yml}, b: {component: parts/fit.yml}}"
    write("job.yml", f"type: pipeline\nsettings: {{default_compute: 'azureml:c'}}\njobs: {steps}\n")
    write("parts/conda/a.yml", PYTHON + "  - pip: [sklearn]\n")
    (finding,) = amlio("validate", ".", "--format", "json").json["findings"]
    assert (finding["file"], finding["line"]) == ("parts/conda/a.yml", 3)
    write("parts/conda/a.yml", PYTHON + "  - pip: [sklearn]  # amlio: ignore[not-a-package]\n")
    assert amlio("validate", ".", "--format", "json").json["findings"] == []


@pytest.mark.parametrize("user", ["me:s3cr3tT0ken9", "s3cr3tT0ken9s3cr3tT0ken9"])
def test_an_indexs_password_is_not_shown(user):
    packages_job(
        [f"torch --index-url https://{user}@example.com/simple", f"a b https://{user}@a.b"]
    )
    result = amlio("validate", "job.yml")
    assert "invalid-requirement" in result.stdout and "s3cr3t" not in result.stdout + result.stderr


def test_hostile_files_are_passed_over():
    aliases = "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}, *a{n}]\n" for n in range(30))
    assert found(conda_job("a0: &a0 [x]\n" + aliases))[0].endswith("warning invalid-conda-file")
    assert found(packages_job(["a" * 100_000], ["a " + "!!," * 150 + "("])) == []


def test_names_that_only_pip_takes_for_one():
    pins = ["ruamel.yaml==0.17.21", "ruamel_yaml==0.15.100"]
    assert found(packages_job(conda=["python=3.11", *pins])) == []
    assert found(packages_job(pip=pins))[0].endswith("error conflicting-pins")
