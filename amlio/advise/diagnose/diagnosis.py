"""Reads each log once, and says why the job failed and what its data path did."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace

from amlio.advise.diagnose.chunks import as_utf8, whole_lines
from amlio.advise.diagnose.data_path import DataPath
from amlio.advise.diagnose.endings import Ending, read_ending
from amlio.advise.diagnose.explaining import UNKNOWN, explain
from amlio.advise.diagnose.findings import Diagnosed
from amlio.advise.diagnose.job_file import JobFile
from amlio.advise.diagnose.log_names import LogName, Subject, name_of
from amlio.advise.diagnose.pasted import as_pasted_error
from amlio.advise.diagnose.prefetch_fixes import prefetch_fixes
from amlio.advise.diagnose.prefetch_lines import PrefetchLines, without_prefetch
from amlio.advise.diagnose.runtime_scan import has_runtime_line
from amlio.advise.diagnose.signatures import Role, signatures
from amlio.advise.diagnose.situation import nearby
from amlio.advise.diagnose.steps import of_steps
from amlio.advise.diagnose.tail import Tail
from amlio.backends import JobLogs, Log
from amlio.backends.outline import Outline, outline_of
from amlio.diagnostics import AmlioError, printable
from amlio.diagnostics.errors import message_of

ERROR_FIELD = "the job's error"
_QUOTE_OF_A_LOG = re.compile(r"(?<=for error details\.) Error:.*", re.DOTALL)
_CERTAIN_LOGS = (Subject.PROCESS, Subject.BUILD, Subject.SERVICE)
_MOST_NAMED = 3


class Diagnosis:
    def __init__(
        self,
        logs: Iterable[Log] = (),
        jobs: Iterable[JobLogs] = (),
        *,
        is_one_file: bool = False,
        job_file: JobFile | None = None,
    ) -> None:
        """`logs` come without their job. With `is_one_file`, the user named the only one."""
        self.logs: list[str] = []
        """The names of the files that were read, and are logs."""
        self.notes: list[str] = []
        self.unread: list[AmlioError] = []
        self._is_one_file, self._job_file = is_one_file, job_file
        self._data_path = DataPath()
        self._failures: dict[tuple[str, str], list[tuple[str, Diagnosed]]] = {}
        for job in _by_job(logs):
            self._diagnose(job)
        if len(self._failures) > 1:
            self._drop_echoes()
        for job in jobs:
            self._diagnose(job)
        self._data_path.finish()
        self.throughput = self._data_path.throughput
        self.findings = self._merged()

    def _diagnose(self, job: JobLogs) -> None:
        names = [name_of(log, is_named_by_user=self._is_one_file) for log in job.logs]
        as_text = set() if job.status == "Completed" else _worth_reading(names)
        fatal_before = self._data_path.fatal_signals
        prefetches = PrefetchLines()
        read = (
            self._read(job, log, name, prefetches, as_text=name in as_text)
            for log, name in zip(job.logs, names, strict=True)
        )
        endings = [ending for ending in read if ending]
        self._about_prefetch(job, names, endings, prefetches)
        if job.error and job.status != "Completed":
            job = replace(job, error=without_prefetch(job.error))
            endings.append(_error_field(job, job.error or "", endings))
        if job.status == "Completed":
            return
        failures = explain(job, endings)
        if failures and self._job_file and not (job.outline and job.outline.file):
            failures = self._in_terms_of(self._job_file, job, endings, failures)
        if self._data_path.fatal_signals > fatal_before:  # That is then the reason.
            has_own_error = any(e.role is Role.CAUSE for each in endings for e in each.standing)
            failures = [each for each in failures if each.kind != UNKNOWN or has_own_error]
        for each in failures:
            self._failures.setdefault((each.kind, each.message), []).append((job.step, each))
        if not failures:
            self._note_survived(endings)

    def _about_prefetch(
        self, job: JobLogs, names: list[LogName], endings: list[Ending], lines: PrefetchLines
    ) -> None:
        slow_mounts = self._data_path.take_slow_mounts()
        # What a job printed is not otherwise read if it completed, and may be long and far away.
        if job.status == "Completed" and (slow_mounts or job.ran_here):
            for log, name in zip(job.logs, names, strict=True):
                if name.subject is Subject.PROCESS:
                    self._skim(log, lines)
        self.notes += lines.remarks[:_MOST_NAMED]
        if not slow_mounts:
            return
        file = JobFile.of(job.outline) or self._job_file
        command = file.command(job.step, endings) if file else None
        for slow in slow_mounts:
            fixes = prefetch_fixes(slow, command, lines.inputs)
            self._data_path.add_fixes(slow, fixes)
            is_guess = file is not None and file.is_guess
            if is_guess and command and fixes != prefetch_fixes(slow, None, lines.inputs):
                self._note_assumed_job_file(outline_of(command))

    def _skim(self, log: Log, lines: PrefetchLines) -> None:
        with suppress(AmlioError, OSError):  # No finding depends on it.
            _read_to_the_end(lines.passing(log.name, whole_lines(as_utf8(log.read()))))
        if log.name in lines.files:
            self.logs.append(log.name)

    def _note_assumed_job_file(self, guess: Outline) -> None:
        if guess.file:
            note = f"fixes assume the job of {nearby(guess.file)}; --job-file names another"
            self.notes = [*(each for each in self.notes if each != note), note]

    def _drop_echoes(self) -> None:
        """Drops time-outs and stops if any job has a real cause.

        Folders that were taken for several jobs may have been the nodes of one.
        """
        echoes = {each.kind for each in signatures() if each.role in (Role.ECHO, Role.STOPPED)}
        causes = {
            (kind, message): same
            for (kind, message), same in self._failures.items()
            if kind not in echoes
        }
        self._failures = causes or self._failures

    def _in_terms_of(
        self, file: JobFile, job: JobLogs, endings: list[Ending], general: list[Diagnosed]
    ) -> list[Diagnosed]:
        """The findings again, with what a job file adds. A note names a guess that matters."""
        outline = file.outline(job.step, endings)
        registered = job.outline and job.outline.environment
        if file.is_guess and registered and outline and outline.environment != registered:
            return general  # It is another job's file.
        particular = explain(_with_local_files(job, outline), endings)
        if file.is_guess and outline and particular != general:
            self._note_assumed_job_file(outline)
        return particular

    def _read(
        self, job: JobLogs, log: Log, name: LogName, prefetches: PrefetchLines, *, as_text: bool
    ) -> Ending | None:
        if not as_text and name.subject in _CERTAIN_LOGS:
            return None
        tail = Tail()

        def chunks() -> Iterator[bytes]:
            for chunk in whole_lines(as_utf8(log.read())):
                is_the_runtimes = name.subject is Subject.RUNTIME and has_runtime_line(chunk)
                if as_text and not is_the_runtimes:
                    tail.add(chunk)
                yield chunk

        is_printed = as_text and name.subject is not Subject.RUNTIME
        stream = prefetches.passing(log.name, chunks()) if is_printed else chunks()
        try:
            # One machine is one node, whichever step wrote the log.
            is_runtime_log = self._data_path.read(
                log._replace(place="") if job.ran_here else log, stream
            )
            if as_text:
                _read_to_the_end(stream)
        except (AmlioError, OSError) as error:  # The other logs may say enough.
            self.unread.append(
                error if isinstance(error, AmlioError) else AmlioError(message_of(error))
            )
            return None
        ending = None
        if as_text and not (is_runtime_log and name.subject is Subject.RUNTIME):
            ending = read_ending(tail, name, job_failed=job.status == "Failed")
            may_be_pasted = self._is_one_file or name.is_saved_error
            if name.subject is Subject.UNKNOWN and may_be_pasted:
                ending = as_pasted_error(ending)
            if is_runtime_log and name.subject is not Subject.PROCESS:
                # The runtime calls much an error that does no harm.
                standing = [error for error in ending.standing if error.reached_the_top]
                ending = replace(ending, standing=standing, survived=[])
        is_amlios = is_runtime_log or log.name in prefetches.files
        if is_amlios or (ending and _is_a_log(ending, self._is_one_file)):
            self.logs.append(log.name)
        return ending

    def _note_survived(self, endings: list[Ending]) -> None:
        for ending in endings[:_MOST_NAMED]:
            if raised := [error for error in ending.survived if error.traceback]:
                place = f"{printable(ending.name.file)}:{raised[-1].said[0].number}"
                self.notes.append(f"the program went on after the exception at {place}")

    def _merged(self) -> list[Diagnosed]:
        """Why the job failed, and then what its data path did. One cause gives one finding."""
        of_data = self._data_path.findings
        findings = []
        for same in self._failures.values():
            found = of_steps(same)
            more = [quote for each in of_data if each.kind == found.kind for quote in each.evidence]
            findings.append(found._replace(evidence=[*found.evidence, *more]))
            of_data = [each for each in of_data if each.kind != found.kind]
        return [*findings, *of_data]


def _read_to_the_end(chunks: Iterator[bytes]) -> None:
    """Drains a stream whose stages keep what they need of each chunk as it passes."""
    for _ in chunks:
        pass


def _by_job(logs: Iterable[Log]) -> list[JobLogs]:
    """Groups loose logs into jobs, by their folders."""
    folders: dict[str, list[Log]] = {}
    for log in logs:
        folders.setdefault(name_of(log).job, []).append(log)
    with_logs = [
        folder
        for folder, its in folders.items()
        if any(name_of(log).subject in _CERTAIN_LOGS for log in its)
    ]
    if not folders:
        return []
    if len(with_logs) < 2:
        return [JobLogs(logs=[log for its in folders.values() for log in its])]
    # A folder without such logs is no failed job, so it is read for the data runtime's alone.
    return [
        JobLogs(logs=its, step=folder, status=None if folder in with_logs else "Completed")
        for folder, its in folders.items()
    ]


def _worth_reading(names: list[LogName]) -> set[LogName]:
    """The logs of the last attempt. Where Azure's own logs are there, other files are not logs."""
    has_certain = any(name.subject in _CERTAIN_LOGS for name in names)
    last = max((name.attempt for name in names if name.subject is Subject.PROCESS), default=0)

    def is_wanted(name: LogName) -> bool:
        if name.subject is Subject.UNKNOWN:
            return not has_certain or name.is_saved_error
        if name.subject is Subject.PROCESS:
            return name.attempt == last
        return name.subject is not Subject.OTHER

    return set(filter(is_wanted, names))


def _error_field(job: JobLogs, text: str, logs: list[Ending]) -> Ending:
    """Reads the job's error field as if it were a log."""
    if any(each.name.subject is Subject.PROCESS and each.last_lines for each in logs):
        text = _QUOTE_OF_A_LOG.sub("", text)  # It is cut short, and the log is at hand.
    tail = Tail()
    tail.add(text.encode(errors="replace"))
    return read_ending(tail, LogName(ERROR_FIELD, Subject.ERROR_FIELD), job_failed=True)


def _with_local_files(job: JobLogs, local: Outline | None) -> JobLogs:
    """Adds the local paths of the job's code and environment, which Azure does not know."""
    if local is None or job.outline is None:
        return replace(job, outline=job.outline or local)
    files = {name: getattr(local, name) for name in ("file", "code", "conda_file", "dockerfile")}
    return replace(job, outline=replace(job.outline, **files))


def _is_a_log(ending: Ending, is_named_by_user: bool) -> bool:
    """Whether a file is evidently a log. Any other file must not be reported as healthy."""
    if ending.standing or ending.name.subject in _CERTAIN_LOGS:
        return True
    if ending.name.subject is not Subject.UNKNOWN or not ending.is_text:
        return False
    return ending.line_count > 1 and (is_named_by_user or ending.shows_work)
