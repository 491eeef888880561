"""Among the errors of all of a job's logs, finds the one that the others follow from."""

import math
import re
from collections.abc import Iterator
from typing import NamedTuple

from amlio.advise.diagnose.endings import Ending
from amlio.advise.diagnose.errors import Error
from amlio.advise.diagnose.log_names import Subject
from amlio.advise.diagnose.signatures import Role

_NEAR_LINES = 2
"""A time stamp further before an error says little of when that came."""
_IN_A_COLLECTIVE = re.compile(r"collective operation timeout|Timed out waiting|monitoredBarrier")
_LOST_CONTACT = re.compile(
    r"connection (?:reset|refused|closed|aborted)|broken ?pipe"
    r"|time[d ]*out|barrier|\bpeer\b|SIGTERM",
    re.IGNORECASE,
)
_UNKNOWN_PROCESS = (None, None)
"""What `_process` gives where the logs show neither a rank nor a node."""


class Suspect(NamedTuple):
    """The error that ended one process."""

    error: Error
    ending: Ending
    rank: int | None
    later_wait: Error | None = None
    """What shows that the process went on to wait for the others."""

    @property
    def role(self) -> Role:
        return self.error.role

    @property
    def is_in_field(self) -> bool:
        return self.ending.name.subject is Subject.ERROR_FIELD

    @property
    def time(self) -> str | None:
        error = self.error
        lines = [*error.before[-_NEAR_LINES:], *error.traceback, error.said[0]]
        return next((line.time for line in reversed(lines) if line.time), None)


class Verdict(NamedTuple):
    """Which processes failed first, and which only followed."""

    first: list[Suspect]
    """Those that say most, the earliest first."""
    is_ordered: bool
    """Whether the logs show that the first of them came before the rest."""
    followers: list[Suspect]
    """The other ranks, which lost contact or were stopped."""
    quitter: Suspect | None
    """The report on a rank that was seen to exit first, and gives no error."""


def judge(endings: list[Ending]) -> Verdict | None:
    """Finds the processes that failed first. Gives None if no error stands."""
    suspects = [each for ending in endings for each in _suspects(ending)]
    suspects = _without_survived(_without_later_crashes(suspects))
    if not suspects:
        return None
    leading = _without_likely_echoes(suspects)
    role = min(each.role for each in leading)
    first, is_ordered = _in_order(_by_best_witness([s for s in leading if s.role is role]), endings)
    not_following = {_UNKNOWN_PROCESS, *map(_process, first)}
    followers = {}
    for each in suspects:
        is_own_error = each.role is not Role.REPORT and not each.is_in_field
        if is_own_error and _process(each) not in not_following:
            followers[_process(each)] = each
    return Verdict(first, is_ordered, list(followers.values()), _quitter(suspects, endings))


def _quitter(suspects: list[Suspect], endings: list[Ending]) -> Suspect | None:
    """The report on a rank that was seen to exit first, if that rank left no error."""
    blamed = _blamed_rank(endings)
    with_error = {each.rank for each in suspects if each.role is not Role.REPORT}
    # An error that names no rank may be that rank's.
    if blamed is None or with_error & {blamed, None}:
        return None
    return next((each for each in suspects if each.rank == blamed), None)


def _process(suspect: Suspect) -> tuple[int | None, str | None]:
    """Tells processes apart: by rank, or else by node."""
    return (suspect.rank, None) if suspect.rank is not None else (None, suspect.ending.name.node)


def _suspects(ending: Ending) -> Iterator[Suspect]:
    """For each process that wrote to a log, the error that ended it."""
    errors = list(map(_root_of, _without_the_builders_own(ending.standing)))
    # What a log says of a certain rank, a launcher or a library often repeats of none.
    repeated = {each.role for each in errors if each.subject_rank is not None} - {Role.CAUSE}
    if any(error.role is Role.ECHO for error in errors):
        repeated.add(Role.VAGUE)
    by_rank: dict[int | None, list[Error]] = {}
    for error in errors:
        if error.subject_rank is not None or error.role not in repeated:
            ranks = (error.subject_rank, error.named("local_rank"), ending.name.rank)
            rank = next((each for each in ranks if each is not None), None)
            by_rank.setdefault(rank, []).append(error)
    is_shared = len(ending.ranks) > 1 or any(error.is_from_a_launcher for error in errors)
    for rank, its in by_rank.items():
        are_mixed = is_shared and all(error.rank is None for error in its)
        if are_mixed:
            yield Suspect(_fatal(its, may_be_several_processes=True), ending, rank)
            continue
        if its[-1].role is Role.CRASH:
            its = [each for each in its if not _was_caught(each, ending, crash=its[-1])]
        fatal = _fatal(its, may_be_several_processes=False)
        yield Suspect(fatal, ending, rank, _wait_after(fatal, its))


def _was_caught(error: Error, ending: Ending, *, crash: Error) -> bool:
    """Whether the program got over an exception before it crashed.

    An uncaught exception ends Python with status 1, or a crash at exit, but not SIGKILL.
    """
    if error.role is not Role.CAUSE or not error.traceback or error.in_build:
        return False
    if error in ending.followed:
        return True
    was_killed = crash.match is not None and crash.match.signature.kind == "out-of-memory"
    is_routine = error.match is None or error.match.signature.is_often_caught
    return was_killed and is_routine and not error.cannot_be_caught


def _wait_after(fatal: Error, errors: list[Error]) -> Error | None:
    """The time-out that shows a rank went on after its exception, if there is one.

    A dying rank's watchdog may complain too, but not of a collective that the rank began.
    """
    if fatal.role is not Role.CAUSE or not fatal.traceback or fatal.cannot_be_caught:
        return None
    echoes = (each for each in errors if each.role is Role.ECHO and each.index > fatal.index)
    return next((each for each in echoes if _IN_A_COLLECTIVE.search(each.text)), None)


def _without_survived(suspects: list[Suspect]) -> list[Suspect]:
    """Drops the exceptions that their processes got over.

    A process that later waited for others, or died of a signal, was still running.
    """
    has_other_reason = any(each.role <= Role.CRASH and not each.later_wait for each in suspects)
    crashes = [each for each in suspects if each.is_in_field and each.role is Role.CRASH]
    left = []
    for each in suspects:
        if each.later_wait and (has_other_reason or each.error.is_of_an_import):
            left.append(Suspect(each.later_wait, each.ending, each.rank))
        elif not any(_lived_until(crash, each) for crash in crashes):
            left.append(each)
    return left


def _lived_until(crash: Suspect, suspect: Suspect) -> bool:
    if suspect.is_in_field or (suspect.rank or 0) != (crash.rank or 0):
        return False
    return _was_caught(suspect.error, suspect.ending, crash=crash.error)


def _without_the_builders_own(errors: list[Error]) -> Iterator[Error]:
    """Drops unknown errors that follow the report of a failed build.

    After a build has failed, the script that ran it raises an exception of its own.
    """
    has_failed = False
    for error in errors:
        if error.match or not has_failed:
            yield error
        has_failed = has_failed or (error.in_build and error.role is Role.REPORT)


def _root_of(error: Error) -> Error:
    """The exception in a chain that says most."""
    best, is_direct = error, True
    for later, earlier in zip(error.chain(), error.chain()[1:], strict=False):
        is_direct = is_direct and later.is_caused_by_earlier
        if best.role is Role.CAUSE and best.match:
            break
        is_routine = earlier.match is not None and earlier.match.signature.is_often_caught
        if is_routine and not is_direct:
            continue
        is_known = earlier.match is not None and earlier.role <= Role.CRASH
        if earlier.role < best.role or (is_known and not best.match):
            best = earlier
    return best


def _fatal(errors: list[Error], *, may_be_several_processes: bool) -> Error:
    """Of the errors that one process printed at its end, the one that ended it."""
    roles = [error.role for error in errors]
    causes = [error for error in errors if error.role is Role.CAUSE]
    # Threads often break while the process that they serve goes down.
    causes = [each for each in causes if not each.is_of_a_thread] or causes
    uncaught = [error for error in causes if error.reached_the_top and not error.in_build]
    if Role.CRASH in roles and not uncaught and all(error.traceback for error in causes):
        causes = []  # They were caught, and then it crashed.
    if uncaught and may_be_several_processes:
        return uncaught[0]
    if causes and causes[-1].traceback and not causes[-1].in_build:
        return causes[-1]
    if causes:
        # A tool prints several lines, and the table has the more telling first.
        after = max((i for i, e in enumerate(causes) if e.traceback and not e.in_build), default=-1)
        best = min(causes[after + 1 :], key=table_order)
        return uncaught[-1] if uncaught and not best.match else best
    return _fatal_without_a_cause([error for error in errors if error.role is not Role.CAUSE])


def _fatal_without_a_cause(errors: list[Error]) -> Error:
    """The error that says most, where none is an exception or a tool's own error."""
    for error in errors:  # One that was waiting, or told to stop, is then often killed.
        if error.role is Role.CRASH:
            return min((each for each in errors if each.role is Role.CRASH), key=table_order)
        if error.role in (Role.ECHO, Role.STOPPED):
            return error
    role = min(error.role for error in errors)
    alike = [error for error in errors if error.role is role]
    return alike[-1] if role is Role.VAGUE else alike[0]


def table_order(error: Error) -> tuple[float, ...]:
    """Sorts errors by their place in signatures.toml, with unknown ones last."""
    return error.match.order if error.match else (math.inf,)


def _without_later_crashes(suspects: list[Suspect]) -> list[Suspect]:
    """Drops the crash of a rank that was already waiting for another.

    The error field may say of a rank that it was killed, and its log that it was waiting.
    """
    waiting = {each.rank for each in suspects if each.role is Role.ECHO} - {None}
    return [each for each in suspects if each.role is not Role.CRASH or each.rank not in waiting]


def _without_likely_echoes(suspects: list[Suspect]) -> list[Suspect]:
    """Drops unknown errors about a broken connection, if another rank has a better reason."""

    def is_likely_echo(suspect: Suspect) -> bool:
        return suspect.error.match is None and bool(_LOST_CONTACT.search(suspect.error.text))

    others = [each for each in suspects if not is_likely_echo(each)]
    with_reason = {_process(each) for each in others if each.role <= Role.VAGUE}
    if not with_reason:
        return suspects
    return [each for each in suspects if each in others or _process(each) in with_reason]


def _by_best_witness(suspects: list[Suspect]) -> list[Suspect]:
    """Keeps the suspects from the logs, unless the job's error field knows more.

    That field often only quotes a log, cut short.
    """
    in_logs = [each for each in suspects if not each.is_in_field]
    in_field = [each for each in suspects if each.is_in_field]
    knows_more = any(each.error.match and not each.error.traceback for each in in_field)
    if not in_logs or (knows_more and not any(each.error.match for each in in_logs)):
        return in_field
    return in_logs


def _in_order(suspects: list[Suspect], endings: list[Ending]) -> tuple[list[Suspect], bool]:
    """Sorts suspects by when they failed, and tells whether the logs prove which was first."""
    times = [each.time or "" for each in suspects]
    forms = {len(time.partition(".")[0]) for time in times}
    if all(times) and len(forms) == 1 and times.count(min(times)) == 1:
        return sorted(suspects, key=lambda each: each.time or ""), True
    blamed = _blamed_rank(endings)
    in_one_log = len({each.ending.name.file for each in suspects}) == 1

    def order(each: Suspect) -> tuple[object, ...]:
        is_blamed = blamed is not None and each.rank == blamed
        if in_one_log:
            return not is_blamed, each.error.index
        return not is_blamed, each.error.match is None, each.rank or 0

    ordered = sorted(suspects, key=order)
    return ordered, in_one_log or (blamed is not None and ordered[0].rank == blamed)


def _blamed_rank(endings: list[Ending]) -> int | None:
    """The rank that a launcher, or else Azure, saw end first."""
    for ending in sorted(endings, key=lambda each: each.name.subject is Subject.ERROR_FIELD):
        for error in reversed(ending.standing):
            if error.role in (Role.REPORT, Role.CRASH) and error.subject_rank is not None:
                return error.subject_rank
    return None
