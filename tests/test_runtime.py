"""The prologue as a node runs it: compiled, filled in by plain substitution, given to a shell."""

import os
import re
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import psutil
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from amlio.compiler.bundle import one_line
from tests.support.cli import amlio, folder_input, job_file, wait_until, write
from tests.support.components import REPOSITORY
from tests.support.nodes import filled, folders, on_node, programs, tf_config

RUNTIME = REPOSITORY / "amlio/runtime"


def compiled(command, key="replicas", copies=2, kind="pytorch", data=None, **fields):
    paths = [folder_input(f"s{index}")["path"] for index in range(copies)]
    fields.setdefault("distribution", {"type": kind})
    inputs = {"d": {key: paths, **(data or {})}}
    job_file(command, inputs=inputs, resources={"instance_count": 8}, **fields)
    return amlio("compile", "job.yml").yaml["command"]


def is_running(program):
    return any(program in str(each.info["cmdline"]) for each in psutil.process_iter(["cmdline"]))


@pytest.mark.parametrize(("ranks", "copies"), [(1, 1), (4, 2), (8, 3), (2, 5), (12, 11)])
def test_rank_r_of_w_reads_copy_r_times_n_over_w(shell, ranks, copies):
    command, paths = compiled("cat ${{inputs.d}}/name", copies=copies), folders(copies)
    for rank in range(ranks):
        done, index = (
            on_node(shell, command, paths, RANK=rank, WORLD_SIZE=ranks),
            rank * copies // ranks,
        )
        assert done.stdout == str(index)
        assert (
            done.stderr
            == f"amlio: rank {rank} of {ranks} reads d from replica {index}: {paths[index]}\n"
        )


@pytest.mark.parametrize(
    ("kind", "variables", "rank"),
    [
        ("mpi", {"OMPI_COMM_WORLD_RANK": 3, "OMPI_COMM_WORLD_SIZE": 4, "RANK": 0}, 3),
        ("tensorflow", {"TF_CONFIG": tf_config("worker", 2, worker=4, ps=3)}, 2),
        ("tensorflow", {"TF_CONFIG": tf_config("worker", 2, 2, evaluator=1, chief=1, worker=3)}, 3),
        ("tensorflow", {"TF_CONFIG": tf_config("chief", 0, worker=3, chief=1)}, 0),
        ("tensorflow", {"TF_CONFIG": tf_config("worker", "1", worker=4).replace(" ", "")}, 1),
    ],
)
def test_other_frameworks_in_the_prologue_and_in_the_helpers(shell, kind, variables, rank):
    helper = "import amlio_runtime as r; print(r.rank(), r.world_size())"
    command = compiled(
        f"cat ${{{{inputs.d}}}}/name; {sys.executable} -Bc '{helper}'", copies=4, kind=kind
    )
    variables |= {"PYTHONPATH": RUNTIME, "AMLIO_DISTRIBUTION": kind}
    assert on_node(shell, command, folders(4), **variables).stdout == f"{rank}{rank} 4\n"


@pytest.mark.parametrize(
    ("kind", "variables"),
    [
        ("pytorch", {}),
        ("pytorch", {"RANK": 1}),
        *(("pytorch", {"RANK": bad, "WORLD_SIZE": 4}) for bad in ("", "x", -1, 4, "1 2", "9" * 30)),
        ("pytorch", {"RANK": "a[$(touch owned)]", "WORLD_SIZE": 4}),
        ("pytorch", {"RANK": 0, "WORLD_SIZE": 0}),
        ("mpi", {"RANK": 0, "WORLD_SIZE": 1}),
        *(("tensorflow", {"TF_CONFIG": bad}) for bad in ("", "{}", "* nonsense")),
        ("tensorflow", {"TF_CONFIG": tf_config("worker", 2, worker=2)}),
        ("tensorflow", {"TF_CONFIG": tf_config("chief", 0, worker=2)}),
        ("tensorflow", {"TF_CONFIG": tf_config("worker", -1, chief=1, worker=2)}),
        ("tensorflow", {"TF_CONFIG": tf_config("evaluator", 0, worker=2, evaluator=1)}),
    ],
)
def test_an_unknown_rank_is_an_error_and_nothing_runs(shell, kind, variables):
    command = compiled("echo one; echo two\necho ${{inputs.d}}", kind=kind)
    done = on_node(shell, command, folders(2), **variables)
    assert (done.returncode, done.stdout) == (1, "")
    assert re.fullmatch(r"amlio: cannot tell this process's rank from [\w ]+\n", done.stderr)
    assert not Path("owned").exists()


def test_a_declared_parameter_server_starts(shell):
    distribution = {"type": "tensorflow", "parameter_server_count": 1}
    command = compiled("cat ${{inputs.d}}/name", distribution=distribution)
    done = on_node(shell, command, folders(2), TF_CONFIG=tf_config("ps", 0, worker=2, ps=1))
    assert done.stdout == "0" and "parameter server 0 reads d" in done.stderr


class TestProbe:
    def last_rank(self, shell, paths, key="replicas", data=None, **variables):
        command = compiled("echo ${{inputs.d}}", key, len(paths), data=data)
        return on_node(shell, command, paths, RANK=7, WORLD_SIZE=8, **variables)

    def test_a_replica_falls_back_in_turn_and_says_so(self, shell):
        Path("empty").mkdir()
        hidden = write("dot/.only").parent
        done = self.last_rank(shell, ["missing", hidden, "empty"])
        assert done.stdout == "dot\n"
        assert "fell back from replica 2 replica 0: empty or unreadable" in done.stderr

    @pytest.mark.parametrize(("key", "first"), [("shards", "copy0"), ("replicas", "missing")])
    def test_a_bad_shard_or_no_good_replica_stops_the_job(self, shell, key, first):
        folders(1)
        done = self.last_rank(shell, [first, "missing"], key)
        assert (done.returncode, done.stdout) == (1, "")
        assert "rank 7 of 8 cannot read d" in done.stderr

    def test_files(self, shell):
        paths = [write("full", "1"), write("blank")]
        assert self.last_rank(shell, paths, data={"type": "uri_file"}).stdout == "full\n"

    def test_direct_uris_are_not_probed_and_their_signature_is_not_shown(self, shell):
        done = self.last_rank(shell, ["s3://a", "https://b/c?sig=secret"], data={"mode": "direct"})
        assert done.stdout == "https://b/c?sig=secret\n" and "secret" not in done.stderr

    @pytest.mark.parametrize(
        "listing",
        ["exec sleep 300", "trap '' PIPE; while :; do echo entry; done"],
        ids=["hung", "endless"],
    )
    def test_it_does_not_wait_for_a_listing_to_end(self, shell, listing):
        for name in ("ls", "find"):
            real = shutil.which(name, path=programs(shell))
            script = f'case "$*" in */copy1/*) {listing};; esac\nexec {real} "$@"\n'
            write(f"bin/{name}", f"#!/bin/sh\n{script}").chmod(0o755)
        path = f"{Path('bin').absolute()}:{programs(shell)}"
        done = self.last_rank(shell, folders(2), PATH=path, AMLIO_PROBE_SECONDS=2)
        assert done.stdout.endswith("copy0\n" if "sleep" in listing else "copy1\n")
        assert done.stderr.count("\n") == 1
        if "sleep" not in listing:
            wait_until(lambda: not is_running(str(Path("bin").absolute())))

    def test_fewer_ranks_than_shards_is_caught_on_the_node_too(self, shell):
        done = on_node(
            shell, compiled("ls ${{inputs.d}}", "shards"), folders(2), RANK=0, WORLD_SIZE=1
        )
        assert done.returncode == 1 and "2 shards but only 1 ranks" in done.stderr


def test_the_users_shell_is_as_it_was(shell):
    command = compiled(
        'echo "$? $# $r$n$i$p $IFS" *.yml; cat; exit 42 # ${{inputs.d}}', kind="tensorflow"
    )
    variables = {
        "PATH": programs(shell),
        "TF_CONFIG": tf_config("worker", 0, worker=2),
        "n": "mine",
    }
    arguments = [shell, "-c", filled(command, folders(2))]
    done = subprocess.run(arguments, env=variables, input=b"stdin", capture_output=True)
    assert (done.returncode, done.stdout) == (42, b"0 0 mine  \t\n job.yml\nstdin")


def test_a_signal_has_the_effect_that_it_has_without_the_prologue(shell):
    write(
        "wait.py",
        """
        import os, signal, time
        signal.signal(signal.SIGTERM, lambda *_: os._exit(9))
        print(flush=True)
        time.sleep(5)
        """,
    )

    def ended(command):
        variables = {"PATH": programs(shell), "RANK": "0", "WORLD_SIZE": "2"}
        arguments = [shell, "-c", filled(command, folders(2))]
        with subprocess.Popen(arguments, env=variables, stdout=subprocess.PIPE) as process:
            process.stdout.readline()
            process.send_signal(signal.SIGTERM)
            return process.wait()

    command = f"{sys.executable} wait.py ${{{{inputs.d}}}}"
    assert ended(compiled(command)) == ended(command)


# Each prints its argument in brackets, wherever @ stands for the path.
PLACES = [
    "printf '[%s]' @",
    "printf '[%s]' --data=@/x",
    'printf "[%s]" "a @ b"',
    "printf '[%s]' 'a \"@\" b'",
    "printf '[%s]' \"it's\"@'s'",
    "printf '[%s]' \\' @ \\\"",
    "sh -c 'printf \"[%s]\" @'",
    'sh -ec \'printf "[%s]" "@"\'',
    "A=1 sh -c \"printf '[%s]' '@' \\\"@\\\"\"",
    "printf '[%s]' \"$(printf %s @)\"",
    "printf '[%s]' \"`printf %s @`\"",
    "printf '[%s]' \"$(case a in a) printf %s '@';; esac)\" @",
    "printf '[%s]' \"${UNSET:-@}\" $((1 << 2))",
    "V=@; printf '[%s]' \"$V\"",
    "printf '[%s]' a#@ \\\n  @",
    "{ true # it's @\nprintf '[%s]' @; }",
    '{ cat <<END\n[it\'s "@"]\nEND\n}',
    "{ cat <<-'END' # \"\n\tit's\n\tEND\nprintf '[%s]' @; }",
    "for v in @ '@'; do printf '[%s]' \"$v\"; done",
]
JOINS = [" && ", "; ", "\n", " | cat; ", " # don't\n", " || exit\n"]
AWKWARD = st.text(" \t$\"'`\\*?;&|()<>#!~{}[]é-a", min_size=1, max_size=8)


@settings(max_examples=60)
@given(
    st.lists(st.tuples(st.sampled_from(PLACES), st.sampled_from(JOINS)), min_size=1, max_size=4),
    AWKWARD,
)
def test_a_reference_is_right_wherever_it_stands(shell, pieces, name):
    template = "".join(place + join for place, join in pieces) + "true"
    plain = on_node(shell, template.replace("@", "PATH"), [])
    assert plain.returncode == 0 and "[" in plain.stdout
    path = str(write(f"copies/x{name}", "1").absolute())
    paths = [f"azureml://datastores/{store}/paths/x{name}" for store in "ab"]
    inputs = {"d": {"type": "uri_file", "replicas": paths}}
    job_file(
        template.replace("@", "${{inputs.d}}"), inputs=inputs, distribution={"type": "pytorch"}
    )
    command = amlio("compile", "job.yml").yaml["command"]
    done = on_node(shell, command, [path, path], RANK=1, WORLD_SIZE=2)
    assert (done.returncode, done.stdout) == (0, plain.stdout.replace("PATH", path))


def test_a_data_reference_may_arrive_as_a_variable(shell, tmp_path):
    output = {"path": "azureml://datastores/s/paths/${{name}}/"}
    replicas = [folder_input(store)["path"] for store in "ab"]
    job_file(
        'cat ${{inputs.d}}/name "$PLAIN/name" ' + f'{tmp_path}/link/name; echo " $OUT $WORD"',
        inputs={
            "d": {"replicas": replicas},
            "plain": folder_input(path_on_compute=str(tmp_path / "link")),
            "word": "$HOME",
        },
        outputs={"o": output},
        environment_variables={
            "PLAIN": "${{inputs.plain}}",
            "OUT": "${{outputs.o}}",
            "WORD": "${{inputs.word}}",
        },
        amlio={"preflight": True, "helpers": True},
    )
    command = amlio("compile", "job.yml").yaml["command"].replace("${{inputs.word}}", "$HOME")
    command = re.sub(r"\$\{\{(in|out)puts\.(\w+)\}\}", r"$AZURE_ML_\1_\2", command)
    folder = write("a folder/name", "1").parent.absolute()
    variables = dict.fromkeys(re.findall(r"AZURE_ML_\w+", command), folder)
    done = on_node(shell, command, [], **variables)
    assert done.stdout == f"111 {folder} $HOME\n", done.stderr


def test_inside_python_dash_c(shell):
    path = write('a "$b" c', "1")
    paths = [f"azureml://datastores/{store}/paths/{path}" for store in "ab"]
    command = compiled(
        f"{sys.executable} -c \"print(open('${{{{inputs.d}}}}').read())\"",
        data={"type": "uri_file", "replicas": paths},
    )
    assert on_node(shell, command, [path, path], RANK=0, WORLD_SIZE=2).stdout == "1\n"


@pytest.mark.parametrize("kind", ["pytorch", "mpi", "tensorflow"])
def test_the_prologue_is_one_line_under_2_kb_with_nothing_for_azure_to_misread(kind):
    prologue = compiled("ls ${{inputs.d}}", copies=4, kind=kind).rpartition("; ls ")[0]
    assert "\n" not in prologue and len(prologue.encode()) < 2000
    assert not re.search(r"\$\{\{|\}\}|\$\[\[", re.sub(r"\$\{\{inputs\.\w+\}\}", "", prologue))


@pytest.mark.parametrize("source", sorted(RUNTIME.glob("*.sh")), ids=lambda path: path.name)
def test_each_part_bundles_alike_from_a_crlf_checkout(shell, source):
    line = one_line(source.read_text().replace("\n", "\r\n"))
    assert line == one_line(source.read_text())
    assert subprocess.run([shell, "-n", "-c", line]).returncode == 0


class TestPreflight:
    def run(self, shell, data, output, **options):
        command = "echo started # ${{inputs.d}} ${{outputs.o}}"
        options = {"preflight": True, **options}
        job_file(command, inputs={"d": folder_input()}, outputs={"o": None}, amlio=options)
        return on_node(shell, amlio("compile", "job.yml").yaml["command"], [data, output] * 2)

    def test_passes_quietly_and_leaves_nothing(self, shell):
        Path("out").mkdir()
        done = self.run(shell, folders(1)[0], "out")
        assert (done.stdout, done.stderr, os.listdir("out")) == ("started\n", "", [])

    @pytest.mark.parametrize(
        ("data", "output", "options", "said"),
        [
            ("missing", ".", {}, "input d is empty or unreadable"),
            (".", "/proc", {}, "output o is not writable"),
            (".", ".", {"settings": {"reserved_free_disk_space": "900PB"}}, "KB free and needs"),
        ],
    )
    def test_stops_the_job(self, shell, data, output, options, said):
        done = self.run(shell, data, output, **options)
        assert (done.returncode, done.stdout) == (1, "") and said in done.stderr


class TestHelpers:
    def test_every_file_goes_to_one_rank(self, home):
        for store in "ab":
            for index in range(7):
                write(home / f"datastores/{store}/data/{index}", store)
        write(
            "src/main.py",
            """
            import os, random
            from amlio_runtime import input_path, output_path, rank, shard, world_size
            names = os.listdir(input_path("d"))
            random.Random(rank()).shuffle(names)
            for name in shard(names):
                text = open(f"{input_path('d')}/{name}").read()
                open(f"{output_path('o')}/{name}", "x").write(f"{text}{rank()}{world_size()} ")
            """,
        )
        job_file(
            "python main.py",
            code="src",
            inputs={"d": {"replicas": [folder_input(store)["path"] for store in "ab"]}},
            outputs={"o": None},
            distribution={"type": "mpi", "process_count_per_instance": 3},
            amlio={"helpers": True},
        )
        folder = Path(
            amlio("submit", "job.yml", "--local", "--format", "json").json["outputs"]["o"]
        )
        written = "".join(path.read_text() for path in sorted(folder.iterdir()))
        assert written == "a03 a13 b23 a03 a13 b23 a03 "

    def test_an_unknown_rank_raises(self, monkeypatch):
        from amlio.runtime import amlio_runtime

        assert (amlio_runtime.rank(), amlio_runtime.shard([2, 1])) == (0, [1, 2])
        monkeypatch.setenv("AMLIO_DISTRIBUTION", "pytorch")
        with pytest.raises(RuntimeError, match="RANK and WORLD_SIZE"):
            amlio_runtime.rank()
