"""Imports are judged as Python would on the node, where only the uploaded code exists."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from amlio.storage.snapshots import for_upload
from tests.support.cli import amlio, write
from tests.support.scripts import image, report, rules, said

PACKAGE = {"pkg/__init__.py": "", "pkg/tools.py": "def go(): ...\n"}
UP = "import sys\nfrom os.path import *\nsys.path.insert(0, dirname(dirname(abspath(__file__))))\n"
USE = "from pkg.tools import go\n"
LAYOUTS = {
    "beside": ({**PACKAGE, "train.py": USE}, "python train.py"),
    "subfolder": ({**PACKAGE, "bin/a.py": USE}, "python bin/a.py"),
    "subfolder-as-module": ({**PACKAGE, "bin/a.py": USE}, "python -m bin.a"),
    "subfolder-with-path": ({**PACKAGE, "bin/a.py": USE}, "PYTHONPATH=. python bin/a.py"),
    "exported-path": (
        {**PACKAGE, "bin/a.py": USE},
        "export PYTHONPATH=$PWD:$PYTHONPATH && cd bin && python a.py",
    ),
    "path-of-another-command": (
        {**PACKAGE, "bin/a.py": USE},
        "PYTHONPATH=. true && python bin/a.py",
    ),
    "path-set-in-script": ({**PACKAGE, "bin/a.py": UP + USE}, "python bin/a.py"),
    "path-set-too-low": ({**PACKAGE, "bin/x/a.py": UP + USE}, "python bin/x/a.py"),
    "pathlib": (
        {
            **PACKAGE,
            "bin/a.py": "import sys\nfrom pathlib import Path\n"
            "TOP = Path(__file__).resolve().parents[1]\nsys.path.append(str(TOP))\n" + USE,
        },
        "python bin/a.py",
    ),
    "names-the-code-folder": ({**PACKAGE, "train.py": "import src.pkg\n"}, "python train.py"),
    "above": ({"../common.py": "X = 1\n", "train.py": "from common import X\n"}, "python train.py"),
    "above-by-path": (
        {
            "../lib/common.py": "",
            "train.py": "import sys\nsys.path.append('../lib')\nimport common\n",
        },
        "python train.py",
    ),
    "deeper": ({"lib/helpers.py": "", "train.py": "import helpers\n"}, "python train.py"),
    "sibling-in-package": (
        {"pkg/a.py": "import sibling\n", "pkg/sibling.py": "", "train.py": "import pkg.a\n"},
        "python train.py",
    ),
    "relative": ({**PACKAGE, "pkg/a.py": "from .tools import go\n"}, "python -m pkg.a"),
    "relative-in-script": ({**PACKAGE, "pkg/a.py": "from .tools import go\n"}, "python pkg/a.py"),
    "ignored": ({**PACKAGE, "train.py": USE, ".gitignore": "pkg/\n"}, "python train.py"),
    "ignored-within": ({**PACKAGE, "train.py": USE, ".amlignore": "tools*\n"}, "python train.py"),
    "ignored-member": (
        {"pkg/tools.py": "", "train.py": "from pkg import tools\n", ".gitignore": "pkg\n"},
        "python train.py",
    ),
    "only-init-ignored": ({**PACKAGE, "train.py": USE, ".gitignore": "_*\n"}, "python train.py"),
    "amlignore-wins": (
        {**PACKAGE, "train.py": USE, ".gitignore": "pkg/\n", ".amlignore": "x\n"},
        "python train.py",
    ),
    "ignored-script": ({"train.py": "", ".gitignore": "t*.py\n"}, "python train.py"),
    "guarded": (
        {**PACKAGE, "bin/a.py": "try:\n    import pkg\nexcept ImportError:\n    pass\n"},
        "python bin/a.py",
    ),
    "main-of-an-imported-file": (
        {
            "lib/helpers.py": "",
            "b.py": "if __name__ == '__main__':\n    import helpers\n",
            "train.py": "import b\n",
        },
        "python train.py",
    ),
    "appended-path": (
        {"lib/helpers.py": "", "train.py": "import helpers\n"},
        "export PYTHONPATH=lib; export PYTHONPATH+=:other; python train.py",
    ),
    "path-set-two-imports-deep": (
        {
            "a.py": "import b\n",
            "b.py": "import sys\nsys.path.append('lib')\n",
            "lib/helpers.py": "",
            "train.py": "import a\nimport helpers\n",
        },
        "python train.py",
    ),
    "odd-ignore-file": ({"train.py": "", ".gitignore": "[z-a]\nx\\\n"}, "python train.py"),
    "ignored-subpackage": (
        {
            **PACKAGE,
            "pkg/models/__init__.py": "X = 1\n",
            "train.py": "from pkg.models import X\n",
            ".gitignore": "models/\n",
        },
        "python train.py",
    ),
    "path-from-a-file": (
        {**PACKAGE, "bin/a.py": USE, "settings": "PYTHONPATH=."},
        "export $(cat settings) && python bin/a.py",
    ),
    "other-capitals": ({"helpers.py": "", "train.py": "import Helpers\n"}, "python train.py"),
    "cd-into-the-code": ({"train.py": ""}, "cd src && python train.py"),
    "ignored-behind-a-wrapper": (
        {**PACKAGE, "train.py": USE, "run.sh": "python train.py", ".gitignore": "pkg/\n"},
        "source run.sh",
    ),
    "cycle": ({"a.py": "import train\n", "train.py": "import a\n"}, "python train.py"),
}


@pytest.mark.parametrize("name", LAYOUTS)
def test_there_is_one_error_just_where_python_fails(name, tmp_path):
    files, command = LAYOUTS[name]
    findings = report(files, command, environment=image()).findings

    node = tmp_path / "node" / "code"
    for uploaded in for_upload(Path("src")).files:
        (node / uploaded).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(Path("src", uploaded), node / uploaded)
    bare = f'python() {{ "{sys.executable}" -S "$@"; }}; {command}'
    done = subprocess.run(["bash", "-c", bare], cwd=node, env={"PATH": os.defpath}, check=False)

    assert [each.severity.value for each in findings] == ["error"] * (done.returncode != 0)


def test_only_a_known_environment_makes_it_an_error():
    files = {**PACKAGE, "bin/a.py": USE}
    assert said(files, "python bin/a.py") == ["warning unreachable-import src/bin/a.py:1"]
    assert said(files, "pip install -e . && python bin/a.py", environment=image()) == []
    assert said(files, "python bin/a.py", environment_variables={"PYTHONPATH": "/opt"}) == []


def test_the_project_around_the_code_may_be_installed_in_the_image():
    files = {"../mine/__init__.py": "", "train.py": "import mine\n"}
    assert rules(files) == ["unreachable-import"]
    assert rules({**files, "../pyproject.toml": ""}) == []
    assert rules(files, environment=image()) == ["unreachable-import"]


def test_a_local_folder_may_have_the_name_of_a_library():
    files = {
        "../datasets/__init__.py": "",
        "wandb/run-1/log.txt": "",
        ".gitignore": "wandb/\n",
        "train.py": "import wandb\nfrom datasets import load_dataset\n",
    }
    assert said(files) == []


def test_an_ignored_module_may_be_made_on_the_node():
    files = {**PACKAGE, "train.py": USE, "make.py": "", ".gitignore": "tools.py\n"}
    assert said(files, "pip install -e . && python train.py") == []
    assert said(files, "python make.py && python train.py") == [
        "warning ignored-file src/train.py:1"
    ]


def test_a_misspelt_module_of_a_local_package():
    (finding,) = report({**PACKAGE, "train.py": "from pkg.tool import go\n"}).findings
    assert (finding.rule, finding.hint) == ("unreachable-import", "did you mean 'tools.py'?")


def test_additional_includes_stand_at_the_top_of_the_code():
    write("common/tools.py", "import nothing_installs_this\n")
    write("src/train.py", "import common.tools\nfrom common import tools\n")
    component = (
        "name: c\ncode: src\ncommand: python train.py\nenvironment: {image: 'python:3.11'}\n"
    )
    write("c.yml", "type: command\nadditional_includes: [common]\n" + component)
    (finding,) = amlio("validate", "c.yml", "--format", "json").json["findings"]
    assert (finding["rule"], finding["file"]) == ("missing-package", "common/tools.py")


@pytest.mark.parametrize(
    ("script", "is_found"),
    [
        ("import pandas", True),
        ("def main():\n    import pandas\nif __name__ == '__main__':\n    main()", True),
        ("import b\nb.load()", True),
        ("from b import load as get\nprint(get())", True),
        ("try:\n    import pandas\nfinally:\n    pass", True),
        ("import b", False),
        ("import sys\nif sys.argv[1:]:\n    import pandas", False),
        ("def main(x):\n    if x:\n        return\n    import pandas\nmain(1)", False),
        ("import contextlib\nwith contextlib.suppress(ImportError):\n    import pandas", False),
        ("import os\nos.system('pip install pandas')\nimport pandas", False),
        ("import amlio_runtime, __main__", False),
    ],
)
def test_a_package_is_missing_only_where_its_import_runs(script, is_found):
    files = {"train.py": script, "b.py": "def load():\n    import pandas\n"}
    assert rules(files, environment=image()) == ["missing-package"] * is_found


def test_what_the_command_installs_is_not_missing():
    assert (
        rules("import pandas", "pip install pandas && python train.py", environment=image()) == []
    )


@pytest.mark.parametrize(
    ("command", "fix"),
    [
        ("python -m pkg", "add 'pkg/__main__.py'"),
        ("python -m pkg.tool", "did you mean 'tools.py'?"),
        ("python -m pkg/tools.py", "write 'pkg.tools', or leave out -m"),
        ("python -m src.pkg.tools", "point `code` at the folder above"),
        ("python -m tools", "start the command with `cd pkg &&`"),
    ],
)
def test_a_module_that_python_will_not_find(command, fix):
    (finding,) = report(PACKAGE, command).findings
    assert finding.rule == "missing-module" and finding.hint.startswith(fix)


def test_a_module_of_the_environment_is_not_missing():
    assert rules(PACKAGE, "python -m pytest") == rules(PACKAGE, "python -m http.server") == []


def test_a_finding_in_a_script_is_silenced_there_or_in_the_job():
    script = "import pandas  # amlio: ignore[missing-package]\n# amlio: ignore[missing-package]\n"
    script += "import numpy\nimport scipy\n"
    assert said(script, environment=image()) == ["warning missing-package src/train.py:4"]
    assert said(script, environment=image(), amlio={"ignore": ["missing-package"]}) == []


def test_a_script_is_never_run():
    assert rules({"train.py": "import b", "b.py": "open('trace', 'w')"}) == []
    assert not list(Path().rglob("trace")) and not list(Path().rglob("__pycache__"))


def test_a_script_that_changes_between_checks_is_read_again():
    assert rules("import pandas", environment=image()) == ["missing-package"]
    assert rules("import string", environment=image()) == []


def test_what_the_command_itself_needs():
    assert rules("", "torchrun train.py", environment=image()) == ["missing-package"]
    assert rules("", "pip install -r requirements.txt && python train.py") == ["missing-script"]
    assert rules({"a.txt": ""}, "python -m pip install -r a.txt") == []


def test_only_an_old_mlflow_plugin_brings_the_first_sdk():
    for version, expected in ("1.42.0", []), ("1.57.0", ["missing-package"]):
        conda = {"dependencies": ["python=3.8", "pip", {"pip": [f"azureml-mlflow=={version}"]}]}
        environment = {"image": "condaforge/miniforge3", "conda_file": conda}
        assert rules("from azureml.core import Run", environment=environment) == expected


@pytest.mark.parametrize(
    "init",
    [
        "from pkgutil import extend_path\n__path__ = extend_path(__path__, __name__)\n",
        "__import__('pkg_resources').declare_namespace(__name__)\n",
        "__path__.append('/opt/plugins')\n",
        "import json, sys\nsys.modules[__name__ + '.mlflow'] = json\n",
    ],
)
def test_a_package_may_get_its_submodules_from_elsewhere(init):
    assert rules({"azureml/__init__.py": init, "train.py": "import azureml.mlflow\n"}) == []


def test_a_folder_that_hides_an_installed_package_is_to_be_renamed():
    files = {"azureml/__init__.py": "", "train.py": "import azureml.mlflow\n"}
    (finding,) = report(files).findings
    assert finding.rule == "unreachable-import" and "'azureml' hides" in finding.hint
