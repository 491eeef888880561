"""Turns the endings of a job's logs into findings."""

from amlio.advise.diagnose import job_terms, missing_modules
from amlio.advise.diagnose.causes import Suspect, Verdict, judge, table_order
from amlio.advise.diagnose.endings import Ending
from amlio.advise.diagnose.errors import Error
from amlio.advise.diagnose.findings import Diagnosed, Evidence
from amlio.advise.diagnose.line_kinds import Kind, kind_of
from amlio.advise.diagnose.lines import Line
from amlio.advise.diagnose.log_names import Subject
from amlio.advise.diagnose.quoting import quote
from amlio.advise.diagnose.signatures import Match, Role
from amlio.advise.diagnose.situation import Situation, in_code
from amlio.backends import JobLogs
from amlio.diagnostics import count, printable, redact

UNKNOWN, BUILD_FAILED, SILENT_RANK = "unknown-failure", "image-build-failed", "silent-rank"
_MOST_CAUSES, _MOST_WITNESSES = 3, 3
_TRACEBACK_LINES, _LAST_LINES, _MORE_LINES = 24, 10, 6
_LONGEST_MESSAGE = 200


def explain(job: JobLogs, endings: list[Ending]) -> list[Diagnosed]:
    """One finding for each cause. A job that is known to have failed always has one."""
    verdict = judge(endings)
    if verdict is None:
        return [_without_a_cause(job, endings, None)] if job.status == "Failed" else []
    leader = verdict.first[0]
    if job.status == "Canceled" and leader.role not in (Role.CAUSE, Role.STALL):
        return []  # Its processes were ended, and said so.
    if leader.role is Role.REPORT:
        return [_without_a_cause(job, endings, leader)]
    if leader.role in (Role.ECHO, Role.STOPPED) and verdict.quitter:
        return [_for_a_rank_that_exited(endings, verdict.quitter)]
    if leader.role is Role.ECHO:
        return [_for_waiting_ranks(job, endings, verdict)]
    alike: dict[tuple[str, str], list[tuple[Suspect, Diagnosed]]] = {}
    for suspect in verdict.first:
        found = _finding(job, suspect)
        about = suspect.error.text.partition(":")[0] if found.kind == UNKNOWN else ""
        alike.setdefault((found.kind, about), []).append((suspect, found))
    groups = list(alike.values())[: 1 if verdict.is_ordered else _MOST_CAUSES]
    return [_of_ranks(group, verdict, is_only_cause=len(groups) == 1) for group in groups]


def _of_ranks(
    group: list[tuple[Suspect, Diagnosed]], verdict: Verdict, *, is_only_cause: bool
) -> Diagnosed:
    """One finding for the ranks that failed alike, which says who they are."""
    first, found = group[0]
    who = _who(first)
    processes = len({_who(suspect) for suspect, _ in group})
    others = [each.evidence[0] for _, each in group[1:_MOST_WITNESSES] if each.kind != UNKNOWN]
    if who is None:
        return found
    if processes > 1 and verdict.is_ordered:
        opening = f"{who} failed first, and {count(processes - 1, 'other')} alike"
    elif processes > 1:
        opening = f"{who} and {count(processes - 1, 'other')} failed alike"
    elif is_only_cause and (verdict.followers or len(verdict.first) > 1):
        opening = f"{who} failed first"
    else:
        opening = f"{who} failed"
    if not is_only_cause and first is verdict.first[0]:
        opening += " (the logs do not show which came first)"
    return found._replace(
        message=f"{opening}: {found.message}", evidence=[*found.evidence, *others], times=processes
    )


def _who(suspect: Suspect) -> str | None:
    if suspect.rank is not None:
        return f"rank {suspect.rank}"
    node = suspect.ending.name.node
    return None if node is None else f"node {printable(node)}"


def _finding(job: JobLogs, suspect: Suspect) -> Diagnosed:
    error, file = suspect.error, suspect.ending.name.file
    if error.match is None:
        return _for_an_unknown_error(job, suspect)
    signature = error.match.signature
    situation = Situation(error, job.outline, job.used_local_python, _groups(error, error.match))
    if signature.kind == "missing-module":
        kind, message, fix = missing_modules.explain(situation)
    else:
        kind, defaults = signature.kind, dict(signature.defaults)
        message = job_terms.filled(signature.message, situation, defaults)
        fix = job_terms.filled(signature.fix, situation, defaults)
    found = error.match.found
    first, last = (error.text.count("\n", 0, offset) for offset in found.span())
    lines = error.said[first : last + 1 + (_MORE_LINES if signature.quotes_more else 0)]
    evidence = quote(file, lines[: 1 + _MORE_LINES], point=found[0].partition("\n")[0])
    if signature.quotes_before and signature.after:
        evidence += quote(file, [e for e in error.before if signature.after.search(e.text)][-1:])
    if situation.own_frames:
        evidence += quote(file, [situation.own_frames[-1].line])
    if signature.quotes_other_errors:
        others = (each for each in suspect.ending.standing if each.role < Role.ECHO)
        reasons = [
            each for each in others if not each.match or each.match.signature is not signature
        ]
        evidence += quote(file, [each.said[0] for each in reasons[:_MOST_WITNESSES]])
    return Diagnosed(kind, message, evidence, fix, 1)


def _groups(error: Error, match: Match) -> dict[str, str]:
    masked = redact(error.text)  # Stars keep each character in its place.
    spans = {name: match.found.span(name) for name, text in match.found.groupdict().items() if text}
    return {name: masked[start:end] for name, (start, end) in spans.items()}


def _for_an_unknown_error(job: JobLogs, suspect: Suspect) -> Diagnosed:
    error, file = suspect.error, suspect.ending.name.file
    situation = Situation(error, job.outline)
    if error.traceback:
        evidence = _traceback(file, error)
    else:
        lines = [*error.before[-_MORE_LINES:], *error.said[:_MORE_LINES]]
        evidence = quote(file, lines, context=error.before[:-_MORE_LINES])
    if suspect.ending.name.subject is Subject.BUILD:
        reason = f": {_in_brief(error.text)}"
        return _failed_build(job, reason, evidence, "amlio does not know this error")
    fix = "amlio does not know this error"
    if situation.own_frames:
        frame = situation.own_frames[-1]
        fix += f"; start at {printable(redact(in_code(frame.file)))}:{frame.number}"
    is_the_runtimes = "ScriptExecution." in error.text
    if error.traceback or (_is_the_commands(suspect.ending) and not is_the_runtimes):
        fix += _local_run_hint(job)
    return Diagnosed(UNKNOWN, _in_brief(error.text), evidence, fix, 1)


def _traceback(file: str, error: Error) -> list[Evidence]:
    """Quotes a traceback. Of a long one: its start, the job's own last frame, and its end."""
    lines = error.traceback
    if len(lines) > _TRACEBACK_LINES:
        places = {*range(3), *range(len(lines) - _TRACEBACK_LINES // 2, len(lines))}
        if own_frames := Situation(error, None).own_frames:
            frame_at = lines.index(own_frames[-1].line)
            places |= {frame_at, frame_at + 1}  # The frame, and its line of source.
        lines = [line for place, line in enumerate(lines) if place in places]
    return quote(file, [*lines, *error.said[:3]])


def _for_waiting_ranks(job: JobLogs, endings: list[Ending], verdict: Verdict) -> Diagnosed:
    """The finding where ranks only timed out. A single rank that did not wait is blamed."""
    explained = [(each, _finding(job, each)) for each in verdict.first]
    broken = [(suspect, each) for suspect, each in explained if each.kind == "nccl-error"]
    if len(broken) == 1:  # It did not wait, so the others waited for it.
        return _of_ranks(broken, verdict, is_only_cause=True)
    _, found = min(explained, key=lambda pair: table_order(pair[0].error))
    waiting = {each.rank for each in verdict.first}
    logs = [each for each in endings if each.name.subject is not Subject.ERROR_FIELD]
    silent = {rank for each in logs for rank in (*each.ranks, each.name.rank)} - waiting - {None}
    if len(silent) > 1:  # Some were stopped before they could notice.
        silent -= {each.rank for each in verdict.followers}
    if len(silent) != 1 or None in waiting:
        return found._replace(times=len(verdict.first))
    (rank,) = silent
    evidence = _last_lines_of_rank(endings, rank)
    message = (
        f"rank {rank} probably failed first: it gives no error, and "
        f"{count(len(waiting), 'other')} waited for it in vain"
    )
    if found.kind != "ranks-timed-out":
        memory = job_terms.memory_fix(Situation(None, job.outline))
        fix = f"it left early, lost its node, or was killed, most often for memory: {memory}"
    elif evidence and kind_of(evidence[-1].text) is Kind.PLAIN:
        fix = f"its last line may say why it left early; if it was only slow, {found.fix}"
    else:
        fix = f"it left early, hung or was slow: {found.fix}"
    return Diagnosed(SILENT_RANK, message, [*evidence, *found.evidence[:1]], fix, 1)


def _for_a_rank_that_exited(endings: list[Ending], report: Suspect) -> Diagnosed:
    evidence = _last_lines_of_rank(endings, report.rank)
    said = quote(report.ending.name.file, report.error.said[:1])
    evidence += [each for each in said if each not in evidence]
    message = f"rank {report.rank} failed first: it exited without a traceback"
    fix = "start from its last lines, and look for a `sys.exit` or a library that ends the process"
    return Diagnosed(SILENT_RANK, message, evidence, fix, 1)


def _last_lines_of_rank(endings: list[Ending], rank: int | None) -> list[Evidence]:
    logs = [each for each in endings if each.name.subject is not Subject.ERROR_FIELD]
    own_logs = [each for each in logs if each.name.rank == rank] or logs
    return [quoted for each in own_logs for quoted in _last_lines(each, rank, 3, only=True)]


def _without_a_cause(job: JobLogs, endings: list[Ending], report: Suspect | None) -> Diagnosed:
    """The finding for a failure that no error explains: the last traceback and the last lines."""
    rank = report.rank if report else None
    matches = (error.match for ending in endings for error in ending.standing if error.match)
    is_build = any(match.signature.kind == BUILD_FAILED for match in matches)
    ending = min(endings, key=lambda each: _distance(each, rank, is_build), default=None)
    evidence = _last_words(ending, rank) if ending else []
    if report:
        said = quote(report.ending.name.file, report.error.said[:1])
        evidence += [each for each in said if each not in evidence]
    if is_build:
        has_log = ending is not None and any(error.in_build for error in ending.standing)
        where = (
            "these lines" if has_log else "the last error in azureml-logs/20_image_build_log.txt"
        )
        return _failed_build(job, "", evidence, f"start from {where}")
    message = "the job failed" if rank is None else f"rank {rank} failed first"
    if report and report.error.traceback and not report.error.is_from_a_launcher:
        message = _in_brief(report.error.text)  # As CalledProcessError, which names the program.
    elif job.error:
        message = _in_brief(job.error)
    fix = "no error that amlio knows says why, so start from these lines"
    if not evidence:
        fix = "it left neither a log nor a reason; its page in the studio may say more"
    if any(map(_is_the_commands, endings)):
        fix += _local_run_hint(job)
    return Diagnosed(UNKNOWN, message, evidence, fix, 1)


def _failed_build(job: JobLogs, reason: str, evidence: list[Evidence], advice: str) -> Diagnosed:
    environment = job_terms.environment(Situation(None, job.outline))
    fix = f"{advice}; the mistake is likely in {environment}"
    return Diagnosed(BUILD_FAILED, f"the job's image could not be built{reason}", evidence, fix, 1)


def _last_words(ending: Ending, rank: int | None) -> list[Evidence]:
    errors = sorted((*ending.survived, *ending.standing), key=lambda error: error.index)
    raised = [error for error in errors if error.traceback and not error.is_from_a_launcher]
    if ending.name.subject is Subject.BUILD:  # There, the last traceback is Azure's own.
        raised = []
    evidence = _traceback(ending.name.file, raised[-1]) if raised else []
    evidence += [each for each in _last_lines(ending, rank, _LAST_LINES) if each not in evidence]
    return sorted(evidence, key=lambda each: each.line)


def _distance(ending: Ending, rank: int | None, is_build: bool) -> tuple[object, ...]:
    """Orders the logs by how likely they are to show what happened."""
    subject = ending.name.subject
    is_own = subject is Subject.BUILD if is_build else subject in (Subject.PROCESS, Subject.UNKNOWN)
    is_of_another_rank = rank is not None and ending.name.rank not in (rank, None)
    return (
        not ending.last_lines or is_of_another_rank,
        not is_own,
        subject is not Subject.ERROR_FIELD,
        not ending.standing,
        not any(error.traceback for error in ending.survived),
    )


def _last_lines(
    ending: Ending, rank: int | None, most: int, *, only: bool = False
) -> list[Evidence]:
    """Quotes the last lines before any report of the failure; one rank's, if that can be told.

    With `only`, no other rank's lines stand in for them.
    """
    reports = [error for error in ending.standing if error.role is Role.REPORT]
    lines: list[Line] = (reports[0].before if reports else []) or ending.last_lines
    if rank is not None and ending.name.rank != rank:
        own = [line for line in ending.last_lines if line.rank == rank]
        printed = [line for line in own if line.text[0] != " "]  # The rest is a launcher's.
        lines = printed or (own if only else lines)
    lines = list({line.number: line for line in lines}.values())  # A bar's last drawing is enough.
    return quote(ending.name.file, lines[-most:], context=lines[:-most])


def _in_brief(text: str) -> str:
    line = printable(redact(text).strip().partition("\n")[0])
    return line if len(line) <= _LONGEST_MESSAGE else line[:_LONGEST_MESSAGE] + "..."


def _is_the_commands(ending: Ending) -> bool:
    """Whether it shows that the command ran. A local run has no container or mount of Azure's."""
    if ending.name.subject is Subject.PROCESS:
        return bool(ending.last_lines)
    if any(error.traceback or "User process" in error.text for error in ending.standing):
        return ending.name.subject is not Subject.BUILD
    return ending.name.subject is Subject.UNKNOWN and ending.shows_work


def _local_run_hint(job: JobLogs) -> str:
    return "" if job.ran_here else "; `amlio submit --local` runs the job on this machine"
