"""A rerun uses the last run's work if the code is the same, and never if it has changed."""

import importlib
import os
import runpy
import subprocess
import sys
import time
from importlib.util import find_spec
from pathlib import Path

import pytest

from amlio import datasets
from amlio.datasets import DatasetError
from tests.support.cli import write
from tests.support.components import require
from tests.support.media import numbered

STEP = """
import os

def step(sample):
    n = sample["n"]
    assert n < 3 or not os.path.exists("fail")
    return {"n": scale(n)}
"""
# Each defines `scale`, which multiplies by FACTOR: first the script, then any modules.
WAYS = {
    "method": ["class A:\n def f(self, n): return n * FACTOR\na = A()\nscale = lambda n: a.f(n)"],
    "static": ["class A:\n @staticmethod\n def f(n): return n * FACTOR\nscale = lambda n: A.f(n)"],
    "class method": ["class A:\n @classmethod\n def f(c, n): return n * FACTOR\nscale = A.f"],
    "base": ["class A:\n _k = FACTOR\nclass B(A): pass\nscale = lambda n: n * B._k"],
    "property": ["class A:\n k = property(lambda _: FACTOR)\nscale = lambda n: n * A().k"],
    "cached property": [
        "import functools\nclass A:\n k = functools.cached_property(lambda _: FACTOR)\n"
        "scale = lambda n: n * A().k"
    ],
    "slots": ["class A:\n __slots__ = ['k']\na = A(); a.k = FACTOR\nscale = lambda n: n * a.k"],
    "dataclass": [
        "import dataclasses as d\n@d.dataclass\nclass A:\n"
        " k: list = d.field(default_factory=lambda: [FACTOR])\nscale = lambda n: n * A().k[0]"
    ],
    "enum": ["import enum\nclass A(enum.Enum):\n K = FACTOR\nscale = lambda n: n * A.K.value"],
    "abstract": ["import abc\nclass A(abc.ABC):\n k = FACTOR\nscale = lambda n: n * A.k"],
    "lru_cache": ["import functools\n@functools.cache\ndef scale(n): return n * FACTOR"],
    "library's decorator": [
        "import numpy as np\n@np.errstate(all='ignore')\ndef scale(n): return n * FACTOR"
    ],
    "vectorize": [
        "import numpy\nv = numpy.vectorize(lambda n: n * FACTOR)\nscale = lambda n: +v(n)"
    ],
    "partial": ["import functools, operator\nscale = functools.partial(operator.mul, FACTOR)"],
    "function's attribute": ["def scale(n): return n * scale.k\nscale.k = FACTOR"],
    "default dict": [
        "import collections\nd = collections.defaultdict(lambda: FACTOR)\n"
        "scale = lambda n: n * d[n]"
    ],
    "array": ["import numpy\na = numpy.arange(9) * FACTOR\nscale = lambda n: int(a[n])"],
    "pattern": ["import re\np = re.compile('FACTOR')\nscale = lambda n: n * int(p.pattern)"],
    "lock and logger": [
        "import logging, threading\nheld = threading.Lock(), logging.getLogger('a'), {'b', 'c'}\n"
        "scale = lambda n: held and n * FACTOR"
    ],
    "variable": [
        "import os\nos.environ['K'] = 'FACTOR'\nscale = lambda n: n * int(os.getenv('K'))"
    ],
    "variable by a helper": [
        "import os\nos.environ['K'] = 'FACTOR'\nget = lambda name: os.environ[name]\n"
        "scale = lambda n: n * int(get('K'))"
    ],
    "argument": ["import sys\nsys.argv[1:] = ['FACTOR']\nscale = lambda n: n * int(sys.argv[1])"],
    "globals": ["def f(n): return n * FACTOR\nscale = lambda n: globals()['f'](n)"],
    "getattr": ["import one\none.K = FACTOR\nscale = lambda n: n * getattr(one, 'K')", ""],
    "setting, imported inside": [
        "import one as early\nearly.K = FACTOR\ndef scale(n):\n import one\n return n * one.K",
        "",
    ],
    "runpy": ["import runpy\nscale = lambda n: n * runpy.run_path('one.py')['K']", "K = FACTOR"],
    "module": ["from one import scale", "K = FACTOR\ndef scale(n): return n * K"],
    "module's setting": ["import one\none.K = FACTOR\nscale = lambda n: n * one.K", "K = 0"],
    "lazy import": [
        "def scale(n):\n import one\n return n * one.K",
        "from two import K",
        "K = FACTOR",
    ],
}


@pytest.fixture
def ds(monkeypatch):
    monkeypatch.syspath_prepend(Path.cwd())
    monkeypatch.setattr(sys, "dont_write_bytecode", True)  # Edits come within the same second.
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")
    monkeypatch.setenv("K", "")
    monkeypatch.setattr(sys, "argv", ["job.py"])
    write("fail")
    yield numbered(6)
    forget_modules()


def forget_modules():
    sys.modules.pop("one", None)
    sys.modules.pop("two", None)
    importlib.invalidate_caches()


def load(way, factor, comment=""):
    """The function as a new process would have it."""
    for name, text in zip(("script", "one", "two"), WAYS[way], strict=False):
        write(f"{name}.py", text.replace("FACTOR", str(factor)))
        os.utime(f"{name}.py", (0, 0))  # Older than this process.
    write("script.py", comment + Path("script.py").read_text() + STEP)
    forget_modules()
    return runpy.run_path("script.py")["step"]


def fail(ds, step, workers=0):
    with pytest.raises(DatasetError, match="sample 3") as raised:
        ds.transform(step, workers=workers)
    return raised.value.hint


def finish(ds, step, workers=0):
    Path("fail").unlink()
    return ds.transform(step, workers=workers)["n"]


@pytest.mark.parametrize("way", WAYS)
def test_the_same_code_resumes_and_edited_code_starts_again(ds, way, capsys):
    assert "rerun of the same code resumes" in fail(ds, load(way, 7))
    fail(ds, load(way, 7))
    assert "resuming" in capsys.readouterr().err
    assert finish(ds, load(way, 2)) == [0, 2, 4, 6, 8, 10]


def test_a_default_that_pydantic_hides_counts(ds):
    def with_default(factor):
        class Settings(pydantic.BaseModel):
            k: int = factor

        def step(sample):
            assert sample["n"] < 3 or not Path("fail").exists()
            return {"n": sample["n"] * Settings().k}

        return step

    require(find_spec("pydantic"), "pydantic")
    import pydantic

    fail(ds, with_default(7))
    assert finish(ds, with_default(2)) == [0, 2, 4, 6, 8, 10]


def test_a_comment_in_the_script_keeps_the_work(ds, capsys):
    fail(ds, load("method", 7))
    assert finish(ds, load("method", 7, "# Seven times.\nunused = 1\n")) == [0, 7, 14, 21, 28, 35]
    assert "resuming" in capsys.readouterr().err


def test_a_module_that_only_the_workers_imported_counts(ds, capsys):
    fail(ds, load("lazy import", 7), workers=1)
    assert finish(ds, load("lazy import", 2), workers=1) == [0, 2, 4, 6, 8, 10]
    assert "'two.py' has changed" in capsys.readouterr().err


def test_an_edit_that_the_process_had_not_loaded_does_not_vouch_for_its_work(ds):
    step = load("lazy import", 7)
    fail(ds, step)
    write("two.py", "K = 2")
    fail(ds, step)  # As in a notebook, the old module still runs.
    assert finish(ds, load("lazy import", 2)) == [0, 2, 4, 6, 8, 10]


def test_nor_does_an_edit_between_the_import_and_the_first_run(ds, capsys):
    step = load("lazy import", 7)
    importlib.import_module("one")
    os.utime(write("two.py", "K = 2"), (time.time() + 2,) * 2)
    fail(ds, step)
    fail(ds, step)
    assert "resuming" in capsys.readouterr().err
    assert finish(ds, load("lazy import", 2)) == [0, 2, 4, 6, 8, 10]


def test_a_file_from_just_before_the_process_is_trusted_and_one_from_just_after_is_not():
    script = """
import os, time
started = time.time()
import early, late
os.utime("late.py", (started + 0.2,) * 2)
from amlio.datasets.transforms.sources import doubtful_imports
print(len(doubtful_imports()))
"""
    write("job.py", script)
    write("late.py")
    write("early.py")
    assert subprocess.check_output([sys.executable, "job.py"], text=True) == "1\n"


def test_an_upgraded_package_starts_again(ds, monkeypatch):
    def install(version):
        write("site-packages/one.py", f"K = {version}")
        write("site-packages/one-0.dist-info/RECORD", f"one.py,sha256={version},5")
        forget_modules()

    def step(sample):
        assert sample["n"] < 3 or not Path("fail").exists()
        return {"n": sample["n"] * importlib.import_module("one").K}

    install(7)
    monkeypatch.syspath_prepend(Path("site-packages").absolute())
    fail(ds, step)
    install(2)
    assert finish(ds, step) == [0, 2, 4, 6, 8, 10]


def test_an_object_that_cannot_be_read_starts_again_and_says_so(ds):
    import sqlite3

    database = sqlite3.connect(":memory:")
    database.execute("CREATE TABLE factor AS SELECT 7")

    def step(sample):
        assert sample["n"] < 3 or not Path("fail").exists()
        return {"n": sample["n"] * database.execute("SELECT * FROM factor").fetchone()[0]}

    assert "cannot tell whether a Connection has changed" in fail(ds, step)
    database.execute('UPDATE factor SET "7" = 2')
    assert finish(ds, step) == [0, 2, 4, 6, 8, 10]


def test_a_query_that_now_gives_other_rows_starts_again(ds):
    def step(sample):
        assert sample["id"] < 3 or not Path("fail").exists()
        return sample

    def scaled(factor):
        return ds.query("SELECT id, f(n) AS n FROM dataset", functions={"f": lambda n: n * factor})

    with pytest.raises(DatasetError, match="sample 3"):
        scaled(7).transform(step, into="new", workers=0)
    Path("fail").unlink()
    assert scaled(2).transform(step, into="new", workers=0)["n"] == [0, 2, 4, 6, 8, 10]


def test_a_model_resumes_in_another_process_and_folder_until_its_weights_change(ds):
    require(find_spec("torch"), "torch")
    script = """
import sys, torch, one
from amlio import datasets
model = torch.nn.Sequential(torch.nn.Linear(1, 1, bias=False)).eval()
torch.nn.init.constant_(model[0].weight, int(sys.argv[1]))
kinds = {"some", "text", "in", "any", "order"}
@torch.no_grad()
def scale(n): return kinds and int(model(torch.tensor([float(n)])))
"""
    for folder in ("first", "second"):
        write(f"{folder}/one.py")
        write(
            f"{folder}/job.py",
            script + STEP + "datasets.open('numbers.ds').transform(step, workers=0)",
        )

    def run(folder, weight):
        command = [sys.executable, f"{folder}/job.py", weight]
        return subprocess.run(command, capture_output=True, text=True).stderr

    assert "sample 3" in run("first", "7") and "resuming" in run("second", "7")
    Path("fail").unlink()
    run("second", "2")
    assert datasets.open("numbers.ds")["n"] == [0, 2, 4, 6, 8, 10]
