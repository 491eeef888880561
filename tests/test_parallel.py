"""`--parallel`: steps and trials that run side by side on this machine."""

import os
import signal
import subprocess
import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import psutil
import pytest

from tests.support.cli import AMLIO, amlio, wait_until, write
from tests.support.pipelines import inline, pipeline, run, sweep


@pytest.fixture(autouse=True)
def meeting(sandbox, monkeypatch):
    """A folder in which steps leave marks for each other."""
    Path("marks").mkdir()
    monkeypatch.setenv("MARKS", os.path.abspath("marks"))


def meet(own, other):
    return f"touch $MARKS/{own}; until [ -e $MARKS/{other} ]; do sleep 0.02; done; "


COUNT = "touch $MARKS/$$; sleep 0.2; ls $MARKS | wc -l; rm $MARKS/$$"


def most_at_once(*arguments):
    result = amlio("submit", "job.yml", "--local", *arguments)
    assert result.status == 0, result.stderr
    return max(int(line.split()[-1]) for line in result.stdout.splitlines())


def test_independent_steps_meet_and_their_lines_stay_whole_and_labelled():
    pipeline(
        {
            "last": inline(
                "cat ${{inputs.a}}/n ${{inputs.b}}/n",
                inputs={name: f"${{{{parent.jobs.{name}.outputs.o}}}}" for name in "ab"},
            ),
            **{
                own: inline(
                    f"printf 'half '; {meet(own, other)} echo {own} | tee ${{{{outputs.o}}}}/n",
                    outputs={"o": None},
                    limits={"timeout": 60},
                )
                for own, other in ("ab", "ba")
            },
        }
    )
    lines = amlio("submit", "job.yml", "--local", "--parallel", 2).stdout.splitlines()
    assert (sorted(lines[:2]), lines[2:]) == (
        ["[a] half a", "[b] half b"],
        ["[last] a", "[last] b"],
    )


def test_steps_and_trials_share_one_limit_and_a_sweep_keeps_its_own():
    pipeline({"a": inline(COUNT), "b": inline(COUNT), "s": sweep(COUNT)})
    assert most_at_once("--parallel", 3) <= 3
    pipeline({"s": sweep(COUNT, limits={"max_total_trials": 4, "max_concurrent_trials": 2})})
    assert most_at_once("--parallel", 8) <= 2


def test_steps_never_find_anothers_data_at_a_path_on_compute(tmp_path):
    link = str(tmp_path / "link")
    steps = {}
    for name in "ab":
        write(f"{name}/text", name + "\n")
        data = {"type": "uri_folder", "path": name, "path_on_compute": link}
        steps[name] = inline(f"sleep 0.2; cat {link}/text", inputs={"d": data})
    pipeline(steps)
    assert amlio("submit", "job.yml", "--local", "--parallel", 2).stdout == "[a] a\n[b] b\n"


def test_a_failure_ends_the_others_only_if_the_pipeline_says_so():
    steps = {"bad": inline(meet("bad", "slow") + "exit 3"), "never": inline("ls")}
    pipeline(
        {"slow": inline(meet("slow", "bad") + "sleep ${{inputs.s}}", inputs={"s": 0.3}), **steps}
    )

    def ends(*arguments):
        result = run("--parallel", 2, *arguments).json
        assert result["error"] == "step 'bad': the command exited with status 3"
        return {child["display_name"]: child["status"] for child in result["children"]}

    assert ends() == {"slow": "Completed", "bad": "Failed", "never": "Completed"}
    stopping = ("--set", "settings.continue_on_step_failure=false")
    assert ends(*stopping, "--set", "jobs.slow.inputs.s=300") == {
        "slow": "Canceled",
        "bad": "Failed",
    }


def in_parallel():
    return subprocess.Popen(
        [*AMLIO, "submit", "job.yml", "--local", "--parallel", "3"],
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )


@pytest.mark.parametrize("how", ["ctrl-c", "cancel"])
def test_ctrl_c_and_cancel_end_them_all(how):
    command = "sleep 300 & touch $MARKS/$$ $MARKS/$!; wait"
    pipeline({"a": inline(command), "s": sweep(command), "never": inline("ls")}, name="p")
    with in_parallel() as process:
        wait_until(lambda: len(os.listdir("marks")) == 6)
        if how == "cancel":
            amlio("cancel", "p")
        else:
            process.send_signal(signal.SIGINT)
        assert process.wait(30) == (1 if how == "cancel" else 130)
    running = [each for each in psutil.process_iter(["status"]) if each.info["status"] != "zombie"]
    assert not {str(each.pid) for each in running} & set(os.listdir("marks"))
    job = amlio("status", "p", "--format", "json").json
    assert [each["status"] for each in (job, *job["children"])] == ["Canceled"] * 4


def test_ctrl_c_ends_a_download_that_would_never_end():
    class Endless(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.end_headers()
            with suppress(OSError):
                while True:
                    self.wfile.write(bytes(2**20))
                    write("marks/asked")
                    time.sleep(0.1)

    with HTTPServer(("127.0.0.1", 0), Endless) as server:
        threading.Thread(target=server.handle_request, daemon=True).start()
        data = {"type": "uri_file", "path": f"http://127.0.0.1:{server.server_port}/big"}
        pipeline({"a": inline("touch $MARKS/ran ${{inputs.d}}", inputs={"d": data})})
        with in_parallel() as process:
            wait_until(Path("marks/asked").exists)
            process.send_signal(signal.SIGINT)
            assert process.wait(30) == 130
    assert os.listdir("marks") == ["asked"]


def test_it_is_refused_for_azure():
    pipeline({"a": inline("ls")})
    result = amlio("submit", "job.yml", "--dry-run", "--parallel", 2)
    assert result.status == 2 and "--parallel is for local runs only" in result.stderr
