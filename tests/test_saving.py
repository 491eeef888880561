"""A local job that says Completed has saved all that it wrote, or has named what it skipped."""

import json
import os
import subprocess
from pathlib import Path

import pytest

from tests.support.cli import AMLIO, amlio, job_file, tree, wait_until, write

SUBMIT = (*AMLIO, "submit", "job.yml", "--local")


def run(*arguments):
    return amlio("submit", "job.yml", "--local", "--format", "json", *arguments)


def recorded(home, name="j"):
    path = home / f"jobs/{name}/job.json"
    return json.loads(path.read_text())["status"] if path.exists() else None


@pytest.mark.parametrize("blocking", [True, False])
def test_a_slow_reader_holds_up_neither_log_nor_record_and_gets_it_all(home, blocking):
    job_file("seq 100000; echo end", name="j")
    expected = "".join(f"{n}\n" for n in range(1, 100001)).encode() + b"end\n"
    reading, writing = os.pipe()
    os.set_blocking(writing, blocking)
    with subprocess.Popen(SUBMIT, stdout=writing) as process, open(reading, "rb") as pipe:
        os.close(writing)
        wait_until(lambda: recorded(home) == "Completed")
        assert (home / "jobs/j/user_logs/std_log.txt").read_bytes() == expected
        assert (pipe.read(), process.wait()) == (expected, 0)


def test_a_job_whose_reader_reads_nothing_can_be_ended(home):
    job_file("yes", name="j")
    log = home / "jobs/j/user_logs/std_log.txt"
    with subprocess.Popen(SUBMIT, stdout=subprocess.PIPE) as process:
        wait_until(lambda: log.exists() and log.stat().st_size > 2**22)
        process.terminate()
        assert (process.wait(30), recorded(home)) == (130, "Canceled")
    assert log.stat().st_size < 2**25


@pytest.mark.usefixtures("delivery")
@pytest.mark.parametrize("folder", ["outputs", "logs", "upload", "rw_mount"])
class TestWhatIsNoPlainFile:
    def saved(self, script, folder, home):
        write("data/a", "input")
        is_output = folder in ("upload", "rw_mount")
        start = "o=${{outputs.o}}" if is_output else f"o=$PWD/{folder}"
        job_file(
            f"{start}; d=${{{{inputs.d}}}}; {script}",
            name="j",
            inputs={"d": {"path": "data"}},
            outputs={"o": {"mode": folder if is_output else "upload"}},
        )
        result = run()
        assert result.json["status"] == "Completed", result.stderr
        return Path(result.json["outputs"]["o"] if is_output else home / "jobs/j" / folder), result

    @pytest.mark.parametrize("name", ["home", "a home"])
    def test_links_are_saved_as_what_they_lead_to(self, folder, name, tmp_path, monkeypatch):
        monkeypatch.setenv("AMLIO_HOME", str(tmp_path / name))
        script = (
            "IFS=; echo -n own > $o/own; echo -n work > w; ln -s own $o/near; ln -s $o/own $o/far; "
            "ln -s $d/a $o/file; ln -s $d $o/folder; ln -s $PWD/w $o/w"
        )
        saved, _ = self.saved(script, folder, tmp_path / name)
        expected = dict.fromkeys(("own", "near", "far"), b"own") | {"w": b"work"}
        assert tree(saved) == expected | dict.fromkeys(("file", "folder/a"), b"input")

    def test_what_cannot_be_saved_is_named_and_fails_nothing(self, folder, home):
        script = "echo -n 1 > $o/a; ln -s gone $o/dangling; ln -s self $o/self"
        names = ["dangling", "self"]
        if folder != "rw_mount":
            script += "; mkfifo $o/fifo; ln -s .. $o/up; ln -s /dev/zero $o/endless"
            names += ["fifo", "up", "endless"]
        saved, result = self.saved(script, folder, home)
        assert tree(saved) == {"a": b"1"}
        assert [name for name in names if f"/{name}" not in result.stderr] == []


@pytest.mark.usefixtures("delivery")
class TestLinksInAMountedOutput:
    OUTPUT = {"o": {"name": "model", "path": "azureml://datastores/s/paths/o"}}  # noqa: RUF012

    def test_a_new_one_to_another_file_is_a_copy_and_an_old_one_stays(self, home):
        mine, stored = write("mine", "1").absolute(), home / "datastores/s/o"
        write(home / "datastores/s/shared", "old")
        stored.mkdir()
        (stored / "old").symlink_to("../shared")
        job_file(f"ln -s {mine} ${{{{outputs.o}}}}/new", outputs=self.OUTPUT)
        assert "nowhere" not in run().stderr
        mine.write_text("2")
        assert tree(stored) == {"new": b"1", "old": b"old"} and (stored / "old").is_symlink()

    @pytest.mark.parametrize("name", ["home", "a home"])
    def test_one_to_the_latest_checkpoint_survives_eviction(self, name, tmp_path, monkeypatch):
        monkeypatch.setenv("AMLIO_HOME", str(tmp_path / name))
        command = "o=${{outputs.o}}; n=$(($(cat $o/latest/n || echo 0) + 1)); mkdir $o/c$n; "
        command += "echo $n > $o/c$n/n; rm -f $o/latest; ln -s $o/c$n $o/latest; "
        command += "[ $n = 2 ] || sleep 300"
        job_file(command, outputs=self.OUTPUT)
        stored = Path(run("--preempt-after", "2s").json["outputs"]["o"])
        assert os.readlink(stored / "latest") == "c2"


def test_an_output_that_is_itself_a_link_is_saved():
    command = "mkdir r; echo 1 > r/f; rmdir ${{outputs.o}}; ln -s $PWD/r ${{outputs.o}}"
    job_file(command, outputs={"o": {"name": "model"}})
    assert tree(run().json["outputs"]["o"]) == {"f": b"1\n"}


def test_a_second_ctrl_c_ends_the_copy_of_what_a_link_leads_to(home):
    os.truncate(huge := write("huge").absolute(), 2**40)
    command = f"ln -s {huge} outputs/a; ln -s {huge} ${{{{outputs.o}}}}/b; echo; sleep 300"
    job_file(command, name="j", outputs={"o": None})
    with subprocess.Popen(SUBMIT, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.readline()
        process.terminate()
        wait_until(lambda: list(home.glob("jobs/j/outputs/.amlio-*")))
        process.terminate()
        assert process.communicate()[1].count(b"Ctrl-C was pressed again") == 2
    assert recorded(home) == "Canceled" and not list(home.rglob(".amlio-*"))


def test_a_name_that_two_nodes_wrote_differently_is_named(home):
    command = "echo $RANK > outputs/mine; echo 1 > outputs/same; echo > outputs/$RANK"
    job_file(command, name="j", distribution={"type": "pytorch"}, resources={"instance_count": 2})
    said = run().stderr
    assert "skipped outputs/mine of node 1" in said and "same" not in said
    assert tree(home / "jobs/j/outputs") == {"mine": b"0\n", "same": b"1\n", "0": b"\n", "1": b"\n"}


def test_a_saved_file_shares_nothing_with_a_file_of_the_users(home):
    mine = write("mine", "1").absolute()
    job_file(f"ln -s {mine} outputs/soft; ln {mine} outputs/hard", name="j")
    run()
    mine.write_text("2")
    assert tree(home / "jobs/j/outputs") == {"soft": b"1", "hard": b"1"}


def test_a_dangling_link_of_the_users_at_path_on_compute_stays(tmp_path):
    write("data/a")
    (link := tmp_path / "link").symlink_to(tmp_path / "unplugged")
    job_file("ls", inputs={"d": {"path": "data", "path_on_compute": str(link)}})
    assert "replaces nothing" in run().stderr and link.is_symlink()


class TestFullDisk:
    def run_with_small(self, folder):
        """The run, and then the job's record, with a disk of 2 MB at the folder."""
        if subprocess.run(["unshare", "--mount", "true"]).returncode:
            pytest.skip("needs the right to make a mount namespace")
        script = 'mkdir -p "$0" && mount -t tmpfs -o size=2m small "$0" && "$@"; '
        script += 'cat "$AMLIO_HOME/jobs/j/job.json"; ! test -e "$AMLIO_HOME/assets"'
        command = ["unshare", "--mount", "sh", "-c", script, folder, *SUBMIT]
        done = subprocess.run([*command, "--datastore", "store=s"], capture_output=True, text=True)
        assert done.returncode == 0, "an asset was registered"
        assert "Traceback" not in done.stderr
        printed, brace, record = done.stdout.partition("{")
        return printed, json.loads(brace + record)

    @pytest.mark.parametrize("small", ["s", "home"])
    @pytest.mark.parametrize("mode", ["rw_mount", "upload"])
    def test_an_output_that_is_cut_short_fails_the_job(self, mode, small, home, delivery):
        command = "head -c 5000000 /dev/zero > ${{outputs.o}}/f; true"
        path = {"path": "azureml://datastores/store/paths/o"} if small == "s" else {}
        job_file(command, name="j", outputs={"o": {"mode": mode, "name": "model", **path}})
        _, record = self.run_with_small(home if small == "home" else "s")
        assert (record["status"], record["exit_code"]) == ("Failed", 0)
        assert "full" in record["error"] or "No space" in record["error"]

    def test_no_upload_is_published_unless_all_fit(self, home):
        write(home / "datastores/roomy/first/a", "old")
        paths = {"first": "roomy", "second": "store"}
        outputs = {
            name: {"mode": "upload", "path": f"azureml://datastores/{store}/paths/{name}"}
            for name, store in paths.items()
        }
        command = (
            "echo new > ${{outputs.first}}/a; head -c 5000000 /dev/zero > ${{outputs.second}}/b"
        )
        job_file(command, name="j", outputs=outputs)
        assert self.run_with_small("s")[1]["status"] == "Failed"
        assert tree(home / "datastores/roomy") == {"first/a": b"old"}

    def test_a_full_log_fails_the_job_whose_output_is_still_shown(self, home):
        job_file("seq 900000", name="j")
        printed, record = self.run_with_small(home)
        assert len(printed.split()) == 900000
        assert record["error"] == "its log could not be saved: No space left on device"

    def test_a_write_that_a_mount_lost_counts_when_there_is_room_again(self, mounts):
        command = "cd ${{outputs.o}}; for f in a b; do head -c 1500000 /dev/zero > $f; done; rm a"
        job_file(command, name="j", outputs={"o": {"path": "azureml://datastores/store/paths/o"}})
        _, record = self.run_with_small("s")
        assert record["error"] == "output 'o' was not saved whole: Destination is full"
