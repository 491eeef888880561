"""A script's parser is read as people write it, and never guessed at."""

import random
import textwrap

import pytest

from tests.support import parsers
from tests.support.arguments import errors_for, findings, verdicts

NEW = "import argparse, sys\nparser = argparse.ArgumentParser()\n"
ADD = "parser.add_argument('--epochs', type=int)\n"
PARSE = "parser.parse_args()\n"
WHOLE = NEW + ADD + PARSE
CLICK = "import click\n"
OPTION = "@click.option('--epochs', type=int)\n"
MAIN = "def main(**given): pass\n"


def inside(header, body):
    return f"{header}\n{textwrap.indent(body, '    ')}"


BUILDER = inside("def get_parser():", NEW + ADD + "return parser\n")
IN_MAIN = inside("def main():", WHOLE)

READABLE = {
    "at the top": WHOLE,
    "under if __name__": inside("if __name__ == '__main__':", WHOLE),
    "in main": IN_MAIN + "raise SystemExit(main())",
    "from a function": BUILDER + "args = vars(get_parser().parse_args())",
    "by an alias": "from argparse import ArgumentParser as P\nparser = P()\n" + ADD + PARSE,
    "with a starred import": "from argparse import *\nparser = ArgumentParser()\n" + ADD + PARSE,
    "by a bound method": NEW + "add = parser.add_argument\nadd('--epochs', type=int)\n" + PARSE,
    "with named flags": NEW + "N = 'epochs'\nparser.add_argument(f'--{N}', type=int)\n" + PARSE,
    "with shared keywords": NEW
    + "K = dict(type=int)\nparser.add_argument('--epochs', **K)\n"
    + PARSE,
    "in a group": NEW + "parser.add_argument_group('g')" + ADD[6:] + PARSE,
    "with parents": NEW
    + ADD
    + "argparse.ArgumentParser(parents=[parser], add_help=False).parse_args()",
    "with a conflict resolved": "import argparse\n"
    + "parser = argparse.ArgumentParser(conflict_handler='resolve')\n"
    + "parser.add_argument('--epochs')\n"
    + ADD
    + PARSE,
    "with argv=None": BUILDER + "def main(argv=None): get_parser().parse_args(argv)\nmain()",
    "with sys.argv[1:]": NEW
    + ADD
    + "def main(argv=None):\n"
    + "    if argv is None:\n        argv = sys.argv[1:]\n"
    + "    parser.parse_args(argv)\n"
    + "print(' '.join(sys.argv), len(sys.argv))\nmain()",
    "with a parser as default": "import argparse\n"
    + inside(
        "def add(parser=None):",
        "if parser is None:\n    parser = argparse.ArgumentParser()\n" + ADD + "return parser\n",
    )
    + "add().parse_args()",
    "in a class": "import argparse\n"
    + "class Base:\n"
    + "    def __init__(self):\n        self.parser = argparse.ArgumentParser()\n"
    + "        self.declare(self.parser)\n"
    + "class Options(Base):\n"
    + "    @staticmethod\n    def declare(parser):\n        "
    + ADD
    + "Options().parser.parse_args()",
    "by a static method of a model": NEW
    + "import torch\nclass Model(torch.nn.Module):\n"
    + "    @staticmethod\n    def declare(parser):\n        "
    + ADD
    + "Model.declare(parser)\n"
    + PARSE,
    "where other errors are caught": IN_MAIN + "try:\n    main()\nexcept Exception:\n    pass",
    "within with": IN_MAIN + "import mlflow\nwith mlflow.start_run():\n    main()",
    "after a check that fails the job": "import os, sys\nif os.getenv('A'):\n    sys.exit(1)\n"
    + WHOLE,
    "behind a local decorator": "def timed(f):\n"
    + "    def wrapper(*a, **k):\n        return f(*a, **k)\n    return wrapper\n"
    + "@timed\n"
    + IN_MAIN
    + "main()",
    "with an action that only stores": NEW
    + "class Keep(argparse.Action):\n    def __call__(self, p, n, v, o=None): n.kept = v\n"
    + "parser.add_argument('--epochs', type=int, action=Keep)\n"
    + PARSE,
    "in a helper": {"train.py": "import cli\ncli.get_parser().parse_args()", "cli.py": BUILDER},
    "when a helper is imported": {"train.py": "from cli import parser", "cli.py": WHOLE},
    "through a package": {
        "train.py": "from pkg import main\nmain()",
        "pkg/__init__.py": "from .inner import main",
        "pkg/inner.py": IN_MAIN,
    },
    "added to by a helper": {
        "train.py": NEW + "from tools import flags\nflags.add(parser)\n" + PARSE,
        "tools/flags.py": inside("def add(parser):", ADD),
    },
    "with click": CLICK + "@click.command()\n" + OPTION + MAIN + "main()",
    "with click's names": "from click import command, option, pass_context\n"
    + "@command\n@option('--epochs', default=1)\n@pass_context\n"
    + MAIN
    + "main(obj={})",
    "with click's options shared": CLICK
    + "def shared(f):\n    return click.option('--epochs', type=click.INT)(f)\n"
    + "@click.command()\n@shared\n"
    + MAIN
    + "main()",
}

UNREADABLE = {
    "never parsed": NEW + ADD,
    "never called": IN_MAIN,
    "called under a condition": IN_MAIN + "import os\nif os.getenv('A'):\n    main()",
    "after an early return": "import os\n"
    + inside("def main():", "if os.getenv('A'):\n    return\n" + WHOLE)
    + "main()",
    "after a clean exit": "import os, sys\nif os.getenv('A'):\n    sys.exit(0)\n" + WHOLE,
    "only when imported": inside("if __name__ != '__main__':", WHOLE),
    "in a generator": inside("def main():", WHOLE + "yield\n") + "main()",
    "flags in a loop": NEW
    + "import x\nfor name in x.NAMES:\n    parser.add_argument(name)\n"
    + PARSE,
    "flags in a comprehension": NEW + "[parser.add_argument(n) for n in ['--a']]\n" + PARSE,
    "flags under a condition": NEW + inside("if sys.platform:", ADD) + PARSE,
    "flags under try": NEW
    + inside("try:", "import x\n" + ADD)
    + "except ImportError: pass\n"
    + PARSE,
    "flags in a handler": NEW + "try: import x\n" + inside("except ImportError:", ADD) + PARSE,
    "flags by a library": NEW
    + "import deepspeed\ndeepspeed.add_config_arguments(parser)\n"
    + PARSE,
    "flags through a list": NEW + "import x\nx.add([parser])\n" + PARSE,
    "flags through a lambda": NEW + "import x\nx.add(lambda n: parser.add_argument(n))\n" + PARSE,
    "flags by a callback": NEW + inside("def hook():", ADD) + "import x\nx.run(hook)\n" + PARSE,
    "flags by a plug-in": {
        "train.py": "from cli import parser\nimport plugins\n" + PARSE,
        "cli.py": NEW,
        "plugins.py": "import one",
        "one.py": "from cli import parser as p\np.add_argument('--epochs')",
    },
    "flags by a plug-in that is imported by name": {
        "train.py": "import importlib\nfrom cli import parser\nimportlib.import_module('x')\n"
        + PARSE,
        "cli.py": NEW,
    },
    "flags by a closure": inside(
        "def main():", NEW + inside("def hook():", ADD) + "import x\nx.run(hook)\n" + PARSE
    )
    + "main()",
    "flags through super()": "import argparse\n"
    + "class Base:\n    def declare(self):\n        self."
    + ADD
    + "class Options(Base):\n    def parse(self):\n"
    + "        parser = self.parser = argparse.ArgumentParser()\n"
    + "        super().declare()\n        "
    + PARSE
    + "Options().parse()",
    "sys.argv set by name": NEW + "setattr(sys, 'argv', [''])\n" + PARSE,
    "an unknown name": NEW + "import x\nparser.add_argument(x.FLAG)\n" + PARSE,
    "unknown keywords": NEW + "import x\nparser.add_argument('--epochs', **x.KEYS)\n" + PARSE,
    "an action of its own": NEW + "import x\nparser.add_argument('--a', action=x.Load)\n" + PARSE,
    "an action that is changed": NEW + "parser.add_argument('--a').nargs = 3\n" + PARSE,
    "a subclass": "import argparse\nclass P(argparse.ArgumentParser): pass\nP().parse_args()",
    "a replaced method": NEW + "parser.error = print\n" + PARSE,
    "sys.argv replaced": NEW + "sys.argv = ['']\n" + PARSE,
    "sys.argv cut": NEW + "del sys.argv[1:]\n" + PARSE,
    "sys.argv changed by another name": NEW + "words = sys.argv\nwords.pop()\n" + PARSE,
    "sys.argv changed elsewhere": {
        "train.py": "import first\n" + WHOLE,
        "first.py": "import second",
        "second.py": "import sys\nsys.argv[1:] = []",
    },
    "a copy of sys.argv changed": NEW + "a = sys.argv[1:]\na.clear()\nparser.parse_args(a)",
    "other arguments": NEW + "parser.parse_args([])",
    "later arguments": NEW + "parser.parse_args(sys.argv[2:])",
    "SystemExit caught": NEW + "try:\n    " + PARSE + "except SystemExit:\n    pass",
    "everything caught": IN_MAIN + "try:\n    main()\nexcept:\n    pass",
    "SystemExit suppressed": NEW + "import contextlib as c\nwith c.suppress(SystemExit): " + PARSE,
    "an exit in finally": NEW + "try:\n    " + PARSE + "finally:\n    sys.exit(0)",
    "no exit on error": NEW.replace("()", "(exit_on_error=False)") + PARSE,
    "two parsers": "import argparse\n_, rest = argparse.ArgumentParser().parse_known_args()\n"
    + NEW
    + "parser.parse_args(rest)",
    "an unknown decorator": "import hydra\n@hydra.main()\n" + IN_MAIN + "main()",
    "HfArgumentParser": "import argparse, transformers\n"
    + "transformers.HfArgumentParser([]).parse_args()",
    "a local argparse": {"train.py": WHOLE, "argparse.py": "from x import ArgumentParser"},
    "click with a class": CLICK + "import x\n@click.command(cls=x.C)\n" + MAIN + "main()",
    "click with a decorator": CLICK + "import x\n@click.command()\n@x.options\n" + MAIN + "main()",
    "click not standing alone": CLICK + "@click.command()\n" + MAIN + "main(standalone_mode=False)",
    "click with other spellings": CLICK
    + "@click.command(context_settings={'token_normalize_func': str.lower})\n"
    + MAIN
    + "main()",
    "endless recursion": NEW + "def f(p): f(p)\nf(parser)\n" + PARSE,
    "calls that multiply": NEW
    + "def f0(): pass\n"
    + "".join(f"def f{n + 1}(): f{n}(); f{n}(); f{n}()\n" for n in range(18))
    + "f18()\n"
    + PARSE,
    "deep nesting": NEW + "x = " + "+".join(["'a'"] * 900) + "\nimport y\ny.add(parser)\n" + PARSE,
}


def about_arguments(command, script):
    return [each for each in verdicts(findings(command, script)) if "argument" in each]


@pytest.mark.parametrize("name", READABLE)
def test_a_parser_is_read(name):
    assert about_arguments("python train.py --epochs 3", READABLE[name]) == []
    found = about_arguments("python train.py --epochs x --other", READABLE[name])
    assert found == ["argument-type", "unknown-argument"]


@pytest.mark.parametrize("name", UNREADABLE)
def test_a_parser_that_is_not_certain_is_left_alone(name):
    assert about_arguments("python train.py --epochs x --other", UNREADABLE[name]) == []


@pytest.mark.parametrize(
    ("before", "choices", "is_known"),
    [
        ("A = ['a']", "A", True),
        ("A = ('a',)", "[*A, 'c']", True),
        ("A = {'a': print}", "sorted(A.keys())", True),
        ("class K:\n    A = 'a'", "[K.A] + ['c']", True),
        ("from names import A", "A", True),
        ("A = ['a']\nA.append('b')", "A", False),
        ("A = ['a']\nA += ['b']", "A", False),
        ("A = ['a']\nif sys.platform:\n    A = ['b']", "A", False),
        ("A = ['a']\ntry:\n    A = ['c']\n    import x\nexcept ImportError:\n    pass", "A", False),
        ("A = ['a']\nimport x\nx.extend(A)", "A", False),
        ("A = {'a': 1}\nimport x\n@x.hook\ndef register():\n    A['b'] = 2", "list(A)", False),
        ("import enum\nclass K(enum.Enum):\n    A = 'a'", "[K.A]", False),
    ],
)
def test_choices_are_held_only_if_they_are_constant(before, choices, is_known):
    script = f"{NEW}{before}\nparser.add_argument('--kind', choices={choices})\n{PARSE}"
    files = {"train.py": script, "names.py": "A = ['a']"}
    found = about_arguments("python train.py --kind b --other", files)
    assert found == ["argument-choice"] * is_known + ["unknown-argument"]


def test_an_edit_of_a_helper_is_seen():
    script = "import cli\ncli.get_parser().parse_args()"
    command = "python train.py --rounds 3"
    assert about_arguments(command, {"train.py": script, "cli.py": BUILDER})
    edited = BUILDER.replace("epochs", "rounds")
    assert not about_arguments(command, {"train.py": script, "cli.py": edited})


@pytest.mark.parametrize("make_script", [parsers.argparse_script, parsers.click_script])
def test_verdicts_agree_with_real_runs(make_script):
    chance, refused, caught = random.Random(17), 0, 0
    for _ in range(40):
        script, levels = make_script(chance)
        for _ in range(5):
            words = parsers.command_line(chance, levels)
            found = errors_for(script, words)
            has_error = bool(found)
            is_refused = parsers.is_refused(script, words)
            assert is_refused or not has_error, (script, words, found)
            refused, caught = refused + is_refused, caught + has_error
    assert 80 < refused < 180 and caught > 0.75 * refused
