"""Puts a job's data where its processes find it: through the real data runtime, or as copies.

Either way, nothing that the job does to an input can reach its source.
"""

import re
import time
from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from amlio.backends.local.inputs import InputFiles
from amlio.backends.local.jobs import JobFolder
from amlio.backends.local.measuring import Cost, Trace, attribute_lifetime_ms
from amlio.backends.local.options import RunOptions
from amlio.backends.local.outputs import Placed
from amlio.diagnostics import AmlioError, shown
from amlio.diagnostics.reporter import Reporter
from amlio.mounts.data_runtime import (
    INSTALL_FUSE,
    MOUNT_SECONDS,
    RefusedSetting,
    RuntimeFailure,
    RuntimeProcess,
    missing_part,
)
from amlio.mounts.tracer import Tracer
from amlio.spec import Input
from amlio.storage.files import fetch_files, make_read_only
from amlio.vocabulary import modes
from amlio.vocabulary.settings import SETTINGS

if TYPE_CHECKING:
    from amlio.mounts.simulated_store import SimulatedStore

_RUNTIME_VARIABLES = ("DATASET_", "RSLEX_", "AZUREML_DATASET_")
_MOST_MOUNTS = 32  # Each is a process.
# Enough for an input's mount to end its log. Given longer, it would finish every fetch.
_INPUT_UNMOUNT_SECONDS = 1
# What cannot be a blob's name in a listing.
_UNSERVABLE = re.compile("[\x00-\x1f\\\\\ud800-\udfff]|(^|/)(\\.\\.?| [^/]*|[^/]* |)(/|$)")


class PortKey(NamedTuple):
    side: str
    """`inputs` or `outputs`."""
    name: str


class _Mount(NamedTuple):
    key: PortKey
    process: RuntimeProcess
    data: InputFiles | None = None
    """None for an output."""


class Delivery(ExitStack):
    """The mounts and copied inputs of one attempt at a job, which end with the `with` block.

    With the option `shaping`, the run is measured: all inputs go through the data runtime, and no
    output does.
    """

    def __init__(
        self,
        job: JobFolder,
        variables: Mapping[str, str],
        reporter: Reporter,
        options: RunOptions,
    ) -> None:
        super().__init__()
        self._job, self._variables, self._reporter = job, variables, reporter
        self._shaping, self._cut_after = options.shaping, options.cut_after
        self._traced, self._why_no_mounts = options.traced, missing_part()
        self._mounts: list[_Mount] = []
        self._outputs: dict[PortKey, Path] = {}
        self.store: SimulatedStore | None = None
        self.values: dict[tuple[str, str], Path | str] = {}
        self.download_seconds = 0.0
        self.traces: dict[str, Trace] = {}

    def cost(self, command_seconds: float) -> Cost:
        seconds = self.download_seconds + command_seconds
        if self.store is None:
            return Cost(seconds)
        return Cost(seconds, self.store.requests, self.store.bytes)

    def is_over_time(self, command_seconds: float = 0) -> bool:
        """Whether the downloads and that much of the command have passed `cut_after`."""
        seconds = self.download_seconds + command_seconds
        return self._cut_after is not None and seconds > self._cut_after

    def add_input(self, port: Input, data: InputFiles, timeout: float | None) -> None:
        key, mounted = PortKey("inputs", port.name), port.mode in modes.MOUNT_MODES
        if port.mode == "rw_mount":
            self._reporter.note(
                f"input {port.name} is copied in a local run, so writes to it are lost"
            )
            self._copy(key, data, read_only=False)
            return
        folder = self._folder(key, "mounts" if mounted else "inputs")
        earlier_downloads = self.download_seconds
        # Blob storage has no empty folder to mount.
        servable = data.files and not any(map(_UNSERVABLE.search, data.files))
        if mounted and not self._can_mount():
            self._note_copying()
        if mounted and self._can_mount() and servable:
            self._mount(key, self._serve(port.name, data), data)
        elif self._shaping and port.mode in modes.DOWNLOAD_MODES and servable:
            self._download(key, self._serve(port.name, data), timeout)
        else:
            self._copy(key, data, read_only=mounted)
            return
        self._set_input_path(key, folder, data)
        self._trace(key, folder, data, self.download_seconds - earlier_downloads, is_copy=False)

    def add_output(self, placed: Placed) -> None:
        key, folder = PortKey("outputs", placed.port.name), placed.folder
        self.values[key] = placed.value
        is_pattern = re.search(r"[*?\[\]{}]", str(folder))  # The runtime would read it as one.
        if (
            placed.port.mode == "rw_mount"
            and not self._shaping
            and self._can_mount()
            and not is_pattern
        ):
            self._outputs[key] = placed.written_at
            self._mount(key, f"file://{folder}/", None)
            self.values[key] = self._folder(key, "mounts") / placed.written_at.relative_to(folder)

    def await_mounts(self) -> None:
        """Waits until every mount is ready. They start in parallel, since each takes a second."""
        for mount in list(self._mounts):
            try:
                if self._shaping:
                    mount.process.await_mount()
                else:
                    mount.process.answer(MOUNT_SECONDS)
            except RuntimeFailure as error:
                self._replace_failed_mount(mount, error)
        for name, trace in self.traces.items():
            if trace.tracer.is_mounted():  # Otherwise the job runs all the same, untraced.
                self._set_input_path(PortKey("inputs", name), trace.tracer.target, trace.data)

    def _replace_failed_mount(self, mount: _Mount, error: RuntimeFailure) -> None:
        """Uses a plain folder instead, unless that hides a bad setting or skews a measurement."""
        mount.process.stop(0)
        self._mounts.remove(mount)
        message = f"could not mount {shown(mount.key.name)}: {error.message}"
        if isinstance(error, RefusedSetting):
            raise RuntimeFailure(message, "correct the setting") from error
        if self._shaping:
            raise RuntimeFailure(message, INSTALL_FUSE) from error
        self._why_no_mounts = self._why_no_mounts or AmlioError(error.message, INSTALL_FUSE)
        if mount.data:
            self._note_copying()
            self._copy(mount.key, mount.data, read_only=True)
        else:
            self._reporter.note_once(f"outputs are written without a mount, as {error.message}")
            self.values[mount.key] = self._outputs[mount.key]

    def break_mounts(self) -> None:
        """Kills the mounts, since a process that is waiting for a mount cannot be killed itself."""
        for mount in self._mounts:
            mount.process.kill()

    def unmount(self, *, abruptly: bool = False) -> None:
        """Ends the mounts, and raises AmlioError if an output was not saved whole.

        `abruptly` imitates a lost node: pending writes are dropped, and nothing is checked.
        """
        seconds = self._variables.get(SETTINGS["unmount_timeout_seconds"].variable, "30")
        crashed = self._end_measuring() if self._shaping else []
        mounts, self._mounts = self._mounts, []
        if abruptly:
            for mount in mounts:
                mount.process.stop(0)
            late = []
        else:
            late = _stop_gently(mounts, int(seconds) + 5 if self._outputs else 0)
        if self.store and self.store.failure:
            self._reporter.note(f"a mounted file could not be read: {self.store.failure}")
        if abruptly:
            return
        if crashed:  # A script that skips unreadable files would pass for a fast one.
            raise AmlioError(f"{crashed[0]} ended before the job did")
        for key, process, _ in mounts:
            if key.side != "outputs":
                continue
            if key in late:
                message = f"output {shown(key.name)} was still being written after {seconds} s"
                raise AmlioError(message, "raise unmount_timeout_seconds")
            if why := process.lost_write():
                raise AmlioError(f"output {shown(key.name)} was not saved whole: {why}")

    def _end_measuring(self) -> list[str]:
        """Ends the mounts at once, as nothing was written. Returns those that had crashed."""
        ended = [mount.key.name for mount in self._mounts if mount.process.has_ended]
        crashed = [f"the data runtime of input {shown(name)}" for name in ended]
        self.break_mounts()  # First, since a tracer cannot end while it waits for one.
        for name, trace in self.traces.items():
            trace.tracer.stop()
            if trace.tracer.has_crashed:
                crashed.append(f"the tracer of input {shown(name)}")
        return crashed

    def _can_mount(self) -> bool:
        """Whether another mount can be made."""
        if len(self._mounts) == _MOST_MOUNTS:
            self._why_no_mounts = AmlioError(
                f"the job has over {_MOST_MOUNTS} mounts", "run it with fewer inputs"
            )
        return self._why_no_mounts is None

    def _note_copying(self) -> None:
        """Says why an input is copied. An output without a mount is still written in place."""
        if why := self._why_no_mounts:
            self._reporter.note_once(
                f"using copies in place of mounts, as {why.message}; to mount, {why.hint}"
            )

    def _folder(self, key: PortKey, kind: str) -> Path:
        name = key.name if key.side == "inputs" else f"output-{key.name}"
        return self._job.scratch / kind / name

    def _set_input_path(self, key: PortKey, folder: Path, data: InputFiles) -> None:
        self.values[key] = folder / next(iter(data.files)) if data.is_file else folder

    def _copy(self, key: PortKey, data: InputFiles, *, read_only: bool) -> None:
        folder = self._folder(key, "inputs")
        size = sum(file.entry.size for file in data.files.values())
        with self._reporter.transfer(f"input {key.name}", size) as advance:
            fetch_files(data.files, folder, advance)
        if read_only:
            make_read_only(folder)
        self._set_input_path(key, folder, data)
        self._trace(key, folder, data, 0, is_copy=True)

    def _trace(
        self,
        key: PortKey,
        folder: Path,
        data: InputFiles,
        download_seconds: float,
        *,
        is_copy: bool,
    ) -> None:
        if key.name in self._traced:
            target = self._job.scratch / "mounts" / f"traced-{key.name}"
            log = self._job.path / "system_logs/traces" / key.name
            is_mount = any(mount.key == key for mount in self._mounts)
            lifetime = attribute_lifetime_ms(self._variables) if is_mount else None
            tracer = Tracer(folder, target, log, {self._job.runtime_marker: "1"}, lifetime)
            self.callback(tracer.stop)
            self.traces[key.name] = Trace(tracer, data, download_seconds, is_copy)

    def _serve(self, name: str, data: InputFiles) -> str:
        if self.store is None:
            from amlio.mounts.simulated_store import Shaping, SimulatedStore

            self.store = SimulatedStore(self._job.scratch / "store", self._shaping or Shaping())
            self.callback(self.store.close)
        return self.store.serve(name, data.files)

    def _download(self, key: PortKey, uri: str, timeout: float | None) -> None:
        folder = self._folder(key, "inputs")
        folder.mkdir(parents=True)
        process = self._start(key, action="download", uri=uri, target=folder, announce=True)
        self.callback(process.stop, 0)
        process.answer(MOUNT_SECONDS)
        start = time.monotonic()
        if self._is_cut_short(process, timeout):
            self.download_seconds += time.monotonic() - start
        else:
            self.download_seconds += process.answer(timeout)["seconds"]
        process.stop(0)

    def _is_cut_short(self, download: RuntimeProcess, timeout: float | None) -> bool:
        """Waits for a download until `cut_after`, unless the job's timeout comes first."""
        if self._cut_after is None:
            return False
        seconds_left = max(0, self._cut_after - self.download_seconds)
        if timeout and timeout < seconds_left:
            return False
        return not download.has_answered(seconds_left)

    def _mount(self, key: PortKey, uri: str, data: InputFiles | None) -> None:
        target, cache = self._folder(key, "mounts"), self._folder(key, "caches")
        for folder in (target, cache):
            folder.mkdir(parents=True)
        process = self._start(
            key, action="mount", uri=uri, target=target, cache=cache, writable=not data
        )
        self.callback(process.stop, 0 if self._shaping else 2)
        self._mounts.append(_Mount(key, process, data))

    def _start(self, key: PortKey, **request: object) -> RuntimeProcess:
        logs = self._job.path / "system_logs/data_capability" / self._folder(key, "").name
        variables = {
            name: value
            for name, value in self._variables.items()
            if name.startswith(_RUNTIME_VARIABLES)
        }
        if self.store:
            variables |= self.store.environment
        return RuntimeProcess(logs, variables | {self._job.runtime_marker: "1"}, **request)


def _stop_gently(mounts: list[_Mount], output_seconds: float) -> list[PortKey]:
    """Lets the mounts finish their work and end. Returns those that had to be killed."""
    for mount in mounts:
        mount.process.release()
    inputs_deadline = time.monotonic() + _INPUT_UNMOUNT_SECONDS
    late = []
    for mount in mounts:
        seconds = max(0, inputs_deadline - time.monotonic()) if mount.data else output_seconds
        if not mount.process.stop(seconds):
            late.append(mount.key)
    return late
