"""The project as a whole: its structure, its docs, and what an installed copy can do."""

import ast
import graphlib
import os
import re
import shutil
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest

from docs.generate import generated
from tests.support.cli import amlio, tree, write
from tests.support.components import REPOSITORY

BASE = {"diagnostics", "shell", "system", "vocabulary"}
MAY_IMPORT = {
    **dict.fromkeys(("diagnostics", "runtime", "shell", "vocabulary"), frozenset()),
    "system": {"diagnostics"},
    "syntax": BASE,
    "workspace": {*BASE, "syntax"},
    "spec": {*BASE, "syntax"},
    "storage": {*BASE, "workspace"},
    "mounts": {*BASE, "storage"},
    "datasets": {*BASE, "workspace", "runtime"},
    "scripts": {*BASE, "syntax", "spec"},
    "environments": {*BASE, "syntax", "spec"},
    "checks": {*BASE, "syntax", "workspace", "spec", "scripts", "environments"},
    "compiler": {*BASE, "syntax", "spec"},
    "backends": {
        *(*BASE, "syntax", "spec", "environments", "compiler"),
        *("workspace", "storage", "mounts"),
    },
    "advise": {
        *(*BASE, "syntax", "spec", "scripts", "environments", "compiler"),
        *("workspace", "storage", "mounts", "backends"),
        *("checks", "prepare"),  # tune checks and compiles each job that it tries.
    },
}
GLUE = ("api", "cli", "prepare", "vetting")
TEMPLATES = sorted(path.parent.name for path in REPOSITORY.glob("templates/*/job.yml"))


def imports(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)
        elif isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)


@pytest.mark.parametrize("module", sorted(MAY_IMPORT))
def test_imports_point_against_the_flow_of_data(module):
    package = REPOSITORY / "amlio"
    paths = [*package.glob(f"{module}.py"), *package.glob(f"{module}/**/*.py")]
    used = {
        name.split(".")[1] for path in paths for name in imports(path) if name.startswith("amlio.")
    }
    assert paths and used - {module} <= MAY_IMPORT[module]


def test_no_modules_import_each_other():
    """Imports in functions and under TYPE_CHECKING count too."""
    modules = {
        ".".join(path.relative_to(REPOSITORY).with_suffix("").parts).removesuffix(".__init__"): path
        for path in REPOSITORY.glob("amlio/**/*.py")
    }

    def module_of(name):
        return name if name in modules else name.rpartition(".")[0]

    graph = {
        module: modules.keys() & map(module_of, imports(path)) for module, path in modules.items()
    }
    graphlib.TopologicalSorter(graph).prepare()  # Its error lists the modules of a cycle.


def test_generated_files_are_current():
    for path, content in generated().items():
        assert path.read_text(encoding="utf-8") == content, "run `make docs`"


def test_links_in_the_docs_lead_somewhere():
    for page in (*REPOSITORY.glob("*.md"), *REPOSITORY.glob("docs/*.md")):
        for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            linked = page.parent / target if target else page
            assert linked.exists(), f"{page.name}: {target}"
            if anchor:
                headings = re.findall(r"^#+ (.*)", linked.read_text(), re.M)
                assert anchor in [
                    re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings
                ]


def test_the_docs_say_first_that_nothing_has_run_on_azure():
    limits = (REPOSITORY / "README.md").read_text().partition("## Limits")[2]
    assert limits.split("\n- ")[1].startswith("**Nothing has run against a live Azure subscription")
    assert "Nothing here has run against a live" in (REPOSITORY / "docs/azure.md").read_text()


def test_every_module_and_package_is_accounted_for():
    package = REPOSITORY / "amlio"
    modules = {
        path.stem for path in (*package.glob("*.py"), *package.glob("*/")) if path.stem[0] != "_"
    }
    assert modules - {"py"} == {*MAY_IMPORT, *GLUE}
    shipped = (REPOSITORY / "pyproject.toml").read_text()
    for path in package.rglob("__init__.py"):
        assert f'"{".".join(path.parent.relative_to(REPOSITORY).parts)}"' in shipped


def test_samples_and_templates_have_no_finding_but_that_of_the_demo():
    result = amlio("validate", REPOSITORY / "samples", REPOSITORY / "templates")
    expected = len([*REPOSITORY.glob("samples/*/*.yml"), *TEMPLATES])
    assert result.stderr.startswith(f"{expected} job files"), result.stdout
    assert re.findall(r"(?m)([\w-]+/[\w.-]+):\d+:\d+: ", result.stdout) == ["misspelt-flag/job.yml"]


@pytest.mark.parametrize("name", TEMPLATES)
def test_a_template_runs_at_once(name):
    assert amlio("init", name).status == 0
    result = amlio("submit", "job.yml", "--local", "--format", "json")
    assert result.json["status"] == "Completed", result.stderr
    assert tree(result.json["outputs"]["result"])["result.json"].startswith(b'{"')
    assert Path(re.search(r"\$schema=(\S+)", Path("job.yml").read_text())[1]).exists()


def test_init_replaces_nothing():
    write("src/main.py", "mine")
    result = amlio("init", "sequential")
    assert result.status == 1 and "'src/main.py' already exists" in result.stderr
    assert tree(".") == {"src/main.py": b"mine"}
    assert "did you mean 'sequential'?" in amlio("init", "sequentail").stderr


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installed_copy_works_outside_the_checkout(source, tmp_path, monkeypatch):
    monkeypatch.delenv("PYTHONPATH")
    clone = tmp_path / "clone"
    for name in ("amlio", "schemas", "templates"):
        shutil.copytree(
            REPOSITORY / name, clone / name, ignore=shutil.ignore_patterns("__pycache__")
        )
    for name in ("pyproject.toml", "README.md", "LICENSE", ".gitignore"):
        shutil.copy(REPOSITORY / name, clone)

    def run(*arguments):
        done = subprocess.run(arguments, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    if source == "git":
        for step in ("init", "add .", "-c user.name=t -c user.email=t@example.com commit -m x"):
            run("git", "-C", clone, *step.split())
        package = f"git+{clone.as_uri()}"
    else:
        run(sys.executable, "-m", "build", "--no-isolation", "--outdir", tmp_path / "dist", clone)
        (package,) = tmp_path.glob("dist/*.whl")
    # The new environment borrows this one's dependencies, so the test needs no network.
    environment = tmp_path / "environment"
    venv.create(environment, symlinks=True)
    (packages,) = environment.glob("lib/*/site-packages")
    write(packages / "borrowed.pth", sysconfig.get_path("purelib"))
    offline = ("--no-deps", "--no-index", "--no-build-isolation", "--ignore-installed")
    run(environment / "bin/python", "-m", "pip", "install", *offline, package)
    shutil.rmtree(clone)
    assert {"py.typed", "runtime/pick.sh", "datasets/viewer/page/grid.js"} <= set(
        tree(packages / "amlio")
    )
    run(environment / "bin/amlio", "init", "multi-epoch", "job")
    assert not any("__pycache__" in name for name in tree("job"))
    arguments = (
        "submit",
        os.path.join("job", "job.yml"),
        "--local",
        "--set",
        "amlio.preflight=true",
    )
    assert "epoch 5" in run(environment / "bin/amlio", *arguments)
