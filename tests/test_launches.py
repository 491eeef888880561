"""What a command runs is found behind interpreters, launchers, wrappers and shell scripts."""

import subprocess
from pathlib import Path

import pytest

from amlio import shell
from amlio.scripts.reading import launches, reading_of
from amlio.scripts.rendering import renderings
from amlio.spec import Project, Target, read_job
from amlio.syntax.document import load_document
from tests.support.cli import job_file, write

FILES = ("train.py", "prep.py", "sub/deep.py", "pkg/__init__.py", "pkg/__main__.py", "pkg/run.py")


def job(command, **fields):
    for name in FILES:
        write(f"src/{name}")
    return read(job_file(command, code="src", **fields))


def read(path):
    return read_job(load_document(Path(path)), Project(), Target.AZURE)


def started(command, **fields):
    found = job(command, **fields)
    return [
        " ".join([launch.path, *(each.value for each in launch.arguments)])
        for launch in launches(found, renderings(found)[0])
    ]


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("python train.py --a 1", ["train.py --a 1"]),
        ("A=1 python3.10 -u -W ignore -Xdev ./train.py x > log 2>&1", ["train.py x"]),
        ("python -m pkg --a", ["pkg/__main__.py --a"]),
        ("python -um pkg.run", ["pkg/run.py"]),
        ("python -m sub.deep", ["sub/deep.py"]),
        ("cd sub && python deep.py && python ../train.py", ["sub/deep.py", "train.py"]),
        ("torchrun --standalone --nproc_per_node 2 train.py -m x", ["train.py -m x"]),
        ("torchrun $OPTIONS train.py --a", ["train.py --a"]),
        ("torchrun --new-switch train.py --a", ["train.py --a"]),
        ("torchrun --nnodes=1 -m pkg.run --a", ["pkg/run.py --a"]),
        ("python -m torch.distributed.launch --use_env train.py --a", ["train.py --a"]),
        ("accelerate launch --multi_gpu --config_file c.yml train.py --a", ["train.py --a"]),
        ("deepspeed --num_gpus 2 train.py --deepspeed c", ["train.py --deepspeed c"]),
        ("mpirun -np 2 python train.py --a", ["train.py --a"]),
        ("conda run -n other python train.py", ["train.py"]),
        (
            "bash -c 'cd sub; python deep.py \"a b\"' && python train.py",
            ["sub/deep.py a b", "train.py"],
        ),
        ("uv run --with deepspeed train.py --a", ["train.py --a"]),
        ("train.py --a", ["train.py --a"]),
        ("python -c 'import x' train.py", []),
        ("python -m pytest train.py", []),
        ("torchrun $SCRIPT --config train.py", []),
        ("cd $FOLDER && python train.py", []),
        ("(cd sub && ls); python deep.py", []),
        ("echo python train.py", []),
        ("exit 0; python train.py", []),
    ],
)
def test_finds_what_runs(command, expected):
    assert started(command) == expected


def test_follows_a_shell_script_with_its_arguments():
    script = 'cd "$(dirname "$0")"\npython deep.py --first "$1"\npython ../train.py "$@" $2 $9\n'
    write("src/sub/run.sh", script)
    assert started("bash sub/run.sh a b && python prep.py") == [
        "sub/deep.py --first a",
        "train.py a b b $9",
        "prep.py",
    ]


@pytest.mark.parametrize(
    "script",
    [
        'python "$(dirname "$0")/deep.py" a',
        'HERE="$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)"\ncd /\npython "$HERE/deep.py" a',
        "python $PWD/sub/deep.py $1",
        'S=sub/deep.py\nARGS="--x 1"\nE=3.5\npython $S $ARGS "$ARGS" --e=${E}',
        'shift\npython sub/deep.py "$@"',
        "E=1\nE=2\npython sub/deep.py $E",
        "E=1\nif true; then E=2; fi\npython sub/deep.py $E",
        "E=1\nfor E in 2; do :; done\npython sub/deep.py $E",
        "E=1\nE=2 true\npython sub/deep.py $E",
        "E=(1 2)\npython sub/deep.py $E",
        "E=1\nsource sub/other.sh\npython sub/deep.py $E",
    ],
)
def test_what_is_taken_for_known_is_what_bash_passes(script):
    write("src/sub/run.sh", script)
    write("src/sub/other.sh", "E=2")
    (launch,) = [e for e in reading_of(job("bash sub/run.sh a b")).launches if e.module]
    printing = f'python() {{ shift; printf "%s\\n" "$@"; }}\n{script}'
    done = subprocess.check_output(["bash", "-c", printing, "sub/run.sh", "a", "b"], cwd="src")
    assert launch.path == "sub/deep.py"
    if all(each.is_known for each in launch.arguments):
        assert [each.value for each in launch.arguments] == done.decode().splitlines()
    else:
        assert script.startswith("E=")


def test_a_shell_script_that_starts_itself_ends():
    write("src/run.sh", "bash run.sh\nbash run.sh\n")
    assert reading_of(job("bash run.sh")).runs_unknown_programs


@pytest.mark.parametrize(
    ("command", "is_certain"),
    [
        ("python train.py", True),
        ("pip install tqdm && python train.py | tee log; echo done", True),
        ("python train.py && python prep.py", True),
        ("set -e\npython train.py\npython prep.py", True),
        ("set -Eeuo pipefail; python train.py; python prep.py", True),
        ("bash -o pipefail -ec 'python train.py; python prep.py'", True),
        ("set -e; set +o errexit; python train.py; python prep.py", False),
        ("cd . || exit 1; python train.py || exit 1", True),
        ("if true; then echo; fi; { python train.py; }", True),
        ("python -c 'import torch' && unzip data.zip && python train.py", True),
        ("cp new.py train.py && python train.py", False),
        ("python train.py; python prep.py", False),
        ("python train.py || true", False),
        ("python train.py || exit 0", False),
        ("python train.py; exit 0", False),
        ('[ "$RANK" = 0 ] || exit 0; python train.py', False),
        ("false || python train.py", False),
        ("[ -f x ] && python train.py", False),
        ("if [ -f x ]; then python train.py; fi", False),
        ("case $A in a) python train.py;; esac", False),
        ("f() { python train.py; }; echo", False),
        ("function f {\n python train.py\n}", False),
        ("sed -i s/a/b/ train.py && python train.py", False),
        ("echo 'print(1)' > train.py; python train.py", False),
    ],
)
def test_whether_a_fault_of_the_script_fails_the_job(command, is_certain):
    assert reading_of(job(command)).launches[0].is_certain is is_certain


def test_arguments_know_what_the_shell_will_do_to_them():
    command = "python train.py plain '$a' \"$a\" $a *.csv ${{inputs.d}}/x ${{inputs.t}}"
    found = job(command, inputs={"d": {"path": "azureml:d:1"}, "t": "two words"})
    arguments = reading_of(found).launches[0].arguments
    assert [(each.value, each.is_known, each.may_split) for each in arguments] == [
        ("plain", True, False),
        ("$a", True, False),
        ("$a", False, False),
        ("$a", False, True),
        ("*.csv", False, True),
        (f"{shell.HOLE}/x", False, False),
        ("two", True, False),
        ("words", True, False),
    ]
    marked = [command[slice(*each.written.within)] for each in arguments[-3:]]
    assert marked == ["${{inputs.d}}/x", "${{inputs.t}}", "${{inputs.t}}"]
    assert arguments[-1].pasted[0].value.spot.route == ("inputs", "t")


def test_a_sweep_is_rendered_for_each_choice():
    write(
        "sweep.yml",
        """\
        type: sweep
        trial: {command: "run ${{search_space.a}} ${{search_space.b}}", environment: "azureml:e:1"}
        search_space:
          a: {type: choice, values: [1, x]}
          b: {type: uniform, min_value: 0, max_value: 1}
        """,
    )
    (trial,) = read("sweep.yml").steps.values()
    texts = [each.text.replace(shell.HOLE, "?") for each in renderings(trial)]
    assert texts == ["run ? ?", "run 1 ?", "run x ?"]


def test_a_step_drops_the_blocks_of_inputs_that_it_leaves_out():
    write(
        "pipeline.yml",
        """\
        type: pipeline
        inputs: {n: 3}
        jobs:
          fit:
            inputs: {b: "${{parent.inputs.n}}"}
            component:
              command: run $[[-a ${{inputs.a}}]] $[[-b ${{inputs.b}}]] -c ${{inputs.c}}
              environment: azureml:e:1
              inputs:
                a: {type: string, optional: true}
                b: {type: integer, optional: true}
                c: {type: boolean, default: false}
        """,
    )
    (step,) = read("pipeline.yml").steps.values()
    assert [each.text.split() for each in renderings(step)] == [["run", "-b", "3", "-c", "False"]]
