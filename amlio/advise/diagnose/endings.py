"""How one log ends: which of its errors the program did not get over."""

from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

from amlio.advise.diagnose.error_finder import ErrorFinder, Mark
from amlio.advise.diagnose.errors import Error
from amlio.advise.diagnose.line_kinds import Kind, is_marked_as_error, is_noise
from amlio.advise.diagnose.lines import Line, readable
from amlio.advise.diagnose.log_names import LogName, Subject
from amlio.advise.diagnose.signatures import Role
from amlio.advise.diagnose.tail import RawLines, Tail

_FEW_LINES, _MANY_LINES = 300, 4000
_LAST_LINES = 60

# Each line after an error is a sign that the program went on, and has a weight. The error was
# survived once these add up to its doubt. A dying program still closes its progress bars, and an
# error's message may run over many plain lines.
_STEP, _SURE = 12, 2400
_WEIGHTS: dict[Kind, float] = {
    Kind.PLAIN: 1,
    Kind.BAR: _STEP / 3,
    Kind.LOGGED: _STEP / 2,
    Kind.PROGRESS: _STEP,
    Kind.SAVING: _STEP,
    Kind.RECOVERY: _STEP,
    Kind.SUCCESS: _SURE,
}
_WEIGHTS_AFTER_AN_END = _WEIGHTS | {Kind.PLAIN: 0.25, Kind.LOGGED: 0.2}
"""After what looks like the end of a process, exit handlers may still have much to say."""
_FAREWELLS = (Kind.SAVING, Kind.SUCCESS)
"""What exit handlers, wrappers and launchers print, whether or not the program failed."""
_WHILE_OTHERS_NOTICE = 50 * _STEP
_BUFFERED_BYTES = 16 * 1024
"""What Python's stdout may hold back. `python -m` flushes that only after its traceback."""


@dataclass(frozen=True, kw_only=True)
class Ending:
    name: LogName
    standing: list[Error]
    """The errors that nothing shows the program to have survived."""
    survived: list[Error]
    followed: set[Error]
    """The standing errors after which their process printed a step of its work, if no more."""
    last_lines: list[Line]
    ranks: set[int]
    """Those that the log has lines of, or on."""
    line_count: int
    """Of those that were read."""
    is_text: bool
    shows_work: bool


def read_ending(tail: Tail, name: LogName, *, job_failed: bool) -> Ending:
    """Judges the end of a log, and reads further back only if that leaves doubt.

    Most logs are settled by their last few lines, and reading more takes time.
    """
    may_be_buried = tail.has_near_its_end(b"in _run_module_as_main", 4 * _BUFFERED_BYTES)
    raw = tail.last_lines(_MANY_LINES if may_be_buried else _FEW_LINES)
    log_end = _LogEnd(raw, name, job_failed)
    if not log_end.is_conclusive():
        if not log_end.starts_with_work():
            raw = tail.last_lines(_MANY_LINES)
        wider = tail.lines_around_tracebacks() | raw
        if len(wider) > log_end.raw_count:
            log_end = _LogEnd(wider, name, job_failed)
    return log_end.ending()


class _LogEnd:
    """Some of a log's lines, and which of the errors in them the program survived."""

    def __init__(self, raw: RawLines, name: LogName, job_failed: bool) -> None:
        self.raw_count, self._name, self._job_failed = len(raw), name, job_failed
        self._lines = readable(raw)
        found = ErrorFinder(
            self._lines,
            in_build=name.subject is Subject.BUILD,
            is_error_field=name.subject is Subject.ERROR_FIELD,
        )
        self._errors = [error for error in found.errors if not error.is_harmless]
        self._marks = found.marks
        self._signs = [mark for mark in found.marks if mark.kind in _WEIGHTS]
        self._places = [mark.place for mark in self._signs]
        standing = [error for error in self._errors if not self._is_survived(error)]
        restarts = (
            each for each in self._errors if each.is_from_a_launcher and each not in standing
        )
        self._restarted_at = max((each.index for each in restarts), default=-1)
        """Where a launcher last reported a failure, and then started its ranks again."""
        self._standing = [error for error in standing if error.index > self._restarted_at]

    def starts_with_work(self) -> bool:
        """Whether the lines reach back to when the program was at work."""
        end = self._standing[0].index if self._standing else len(self._lines)
        return any(_WEIGHTS[mark.kind] > 1 and mark.place < end for mark in self._signs)

    def is_conclusive(self) -> bool:
        has_cause = any(error.role is Role.CAUSE for error in self._standing)
        is_healthy = not self._standing and not self._job_failed
        return self.starts_with_work() and (has_cause or is_healthy)

    def ending(self) -> Ending:
        standing = {*self._standing, *self._outlived_by_other_ranks()}
        return Ending(
            name=self._name,
            standing=[error for error in self._errors if error in standing],
            survived=[error for error in self._errors if error not in standing],
            followed=set(filter(self._is_followed, standing)),
            last_lines=self._lines[-_LAST_LINES:],
            ranks={line.rank for line in self._lines if line.rank is not None},
            line_count=len(self._lines),
            is_text=2 * sum(is_noise(line.text) for line in self._lines) < len(self._lines),
            shows_work=any(_WEIGHTS[mark.kind] > 1 for mark in self._signs),
        )

    def _is_survived(self, error: Error) -> bool:
        if self._name.subject is Subject.ERROR_FIELD:
            return False
        if error.match and (until := error.match.signature.until):
            later = (mark for mark in self._marks if mark.place > error.index)
            return any(until.search(mark.line.text) for mark in later)
        if " fits failed with the following error" in error.preface:
            # scikit-learn quotes these in a warning, or in an exception if no fit was left.
            after = self._signs_after(error)
            if any(mark.line.text.endswith("FitFailedWarning)") for mark in after):
                return True
        if error.is_of_a_thread and not self._job_failed and self._follows_success(error):
            return True
        if self._job_failed and error.is_of_an_import and self._is_followed(error):
            return True  # So early, nothing is set up that could print a step at its exit.
        if error.rank is not None and error.traceback and _looks_final(error):
            # Lines without a rank may be those of another, which has yet to notice.
            by_own_lines = self._went_on(error, _doubt(error), (error.rank,))
            return by_own_lines or self._went_on(error, _WHILE_OTHERS_NOTICE, (None,))
        return self._went_on(error, _doubt(error), (error.rank, None))

    def _is_followed(self, error: Error) -> bool:
        own = (mark for mark in self._signs_after(error) if mark.line.rank == error.rank)
        return bool(error.traceback) and any(mark.kind is Kind.PROGRESS for mark in own)

    def _follows_success(self, error: Error) -> bool:
        before = self._signs[: bisect_right(self._places, error.index)]
        return any(mark.kind is Kind.SUCCESS for mark in before[-2:])

    def _went_on(self, error: Error, doubt: float, ranks: tuple[int | None, ...]) -> bool:
        """Whether the later lines of these ranks weigh enough to show that the program went on."""
        weights = _WEIGHTS_AFTER_AN_END if _looks_final(error) else _WEIGHTS
        if self._job_failed and not error.in_build:  # A wrapper may say "done" all the same.
            weights = weights | {Kind.SUCCESS: _STEP}
        may_be_dying = _looks_final(error) and not error.in_build
        for mark in self._signs_after(error):
            if error.rank is not None and mark.line.rank not in ranks:
                continue
            may_be_dying = may_be_dying and mark.kind not in (Kind.PROGRESS, Kind.RECOVERY)
            doubt -= 1 if may_be_dying and mark.kind in _FAREWELLS else weights[mark.kind]
            if doubt <= 0:
                return True
        return False

    def _signs_after(self, error: Error) -> Iterator[Mark]:
        """The signs of work after an error, except those that a buffer may have held back."""
        held_back = _BUFFERED_BYTES if error.cannot_be_caught else 0
        for mark in islice(self._signs, bisect_right(self._places, error.index), None):
            if held_back > 0:
                held_back -= len(mark.line.text) + 1
            else:
                yield mark

    def _outlived_by_other_ranks(self) -> Iterator[Error]:
        """The exceptions that only seem survived, because other ranks printed on in the log."""
        roles = {error.role for error in self._standing}
        is_shared = any(error.rank is not None for error in self._errors) or any(
            error.is_from_a_launcher for error in self._standing
        )
        if Role.CAUSE in roles or not is_shared or not (roles or self._job_failed):
            return
        for error in (each for each in self._errors if each.index > self._restarted_at):
            if error.role is not Role.CAUSE or not error.reached_the_top or error.is_announced:
                continue
            if error.rank is not None:
                if not self._went_on(error, 2 * _STEP, (error.rank,)):
                    yield error
            elif Role.CRASH not in roles and not self._went_on(error, _WHILE_OTHERS_NOTICE, ()):
                yield error


def _doubt(error: Error) -> float:
    """The weight that later lines must reach to show that an error was survived."""
    if _looks_final(error):
        return 2 * _STEP
    if error.is_announced and not error.reached_the_top:
        return 1
    is_long = error.match or error.traceback or "ScriptExecution." in error.text
    return _STEP if is_long else _STEP / 4


def _looks_final(error: Error) -> bool:
    if error.role is Role.CRASH or error.role >= Role.STOPPED:
        return True
    was_logged = error.is_announced or is_marked_as_error(error.preface)
    return error.reached_the_top and not was_logged
