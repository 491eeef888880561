"""One error in a log: its lines, its traceback, and the known failure that it is."""

import re
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from amlio.advise.diagnose import line_kinds
from amlio.advise.diagnose.line_kinds import Kind
from amlio.advise.diagnose.lines import Line
from amlio.advise.diagnose.signatures import Match, Role, Signature, matches

HEADER = re.compile(r"Traceback \(most recent call last\)(?::$| ─)")
FRAME = re.compile(r'File "(?P<file>[^"]+)", line (?P<line>\d{1,9})(?:, in (?P<function>\S+))?')
_BOXED_FRAME = re.compile(r"│ (?P<file>\S+\.py):(?P<line>\d{1,9}) in (?P<function>\S+)")
_NOT_FATAL = re.compile(
    r"Exception ignored |--- Logging error|Error in atexit"
    r"|Trial \d+ failed with parameters"  # Unless Optuna goes on, it raises the exception again.
)
_LINKER_PROBE = re.compile(r"ld: cannot find -l(?:aio|cufile)\b|libcufile\.so: undefined ref")
"""DeepSpeed tries on import which of its extensions it could build."""
_DIALOGUE = re.compile(
    r"(?:Q|Question|Prompt|User|Human|Assistant|Answer|Response|Completion|Generated(?: text)?):"
)


class Frame(NamedTuple):
    file: str
    number: int
    function: str | None
    line: Line


@dataclass(eq=False)
class Error:
    index: int
    """Of its last line so far, among the lines that were read."""
    rank: int | None
    in_build: bool
    before: list[Line]
    """What the same rank printed just before it."""
    traceback: list[Line] = field(default_factory=list)
    """From the header to the last frame. Empty for an error that has none."""
    said: list[Line] = field(default_factory=list)
    """The error's own line, and those that continue it."""
    earlier: "Error | None" = None
    """The exception before it in a chain."""
    is_caused_by_earlier: bool = False
    """False if it was only raised while that one was handled."""
    is_nested: bool = False
    """Whether the earlier one only passes it on, from a worker process."""
    is_in_field: bool = False

    @cached_property
    def text(self) -> str:
        return "\n".join(line.text for line in self.said)

    @cached_property
    def match(self) -> Match | None:
        for each in matches(self.text, in_build=self.in_build):
            if not self._has_context_of(each.signature):
                continue
            start = self.text.rfind("\n", 0, each.found.start()) + 1
            offset = each.found.start() - start
            if not start or not line_kinds.is_only_mentioned(self.text[start:], offset):
                return each
        return None

    def _has_context_of(self, signature: Signature) -> bool:
        needs = ((signature.after, self.before), (signature.raised_in, self.traceback))
        return all(
            pattern is None or pattern.search("\n".join(line.text for line in lines))
            for pattern, lines in needs
        )

    @cached_property
    def role(self) -> Role:
        if self.match:
            return self.match.signature.role
        is_raised = self.traceback or line_kinds.is_exception(self.text)
        if is_raised:
            return Role.CAUSE
        return Role.REPORT if self.is_in_field else Role.VAGUE

    def named(self, group: str) -> int | None:
        """The number that its signature's pattern found, if it has such a group."""
        digits = self.match.found.groupdict().get(group) if self.match else None
        return None if digits is None else int(digits)

    @property
    def subject_rank(self) -> int | None:
        """The rank that it is about. A launcher's report is about another process."""
        return self.rank if self.named("rank") is None else self.named("rank")

    @property
    def is_from_a_launcher(self) -> bool:
        return self.match is not None and self.match.signature.kind == "launcher-failed"

    @cached_property
    def frames(self) -> list[Frame]:
        found = (
            (FRAME.search(line.text) or _BOXED_FRAME.search(line.text), line)
            for line in self.traceback
        )
        return [
            Frame(frame["file"], int(frame["line"]), frame["function"], line)
            for frame, line in found
            if frame
        ]

    @property
    def has_header(self) -> bool:
        return bool(self.traceback and HEADER.search(self.traceback[0].text))

    @property
    def preface(self) -> str:
        """The line before its first traceback, where a logger or Python says what it is."""
        first = self.chain()[-1]
        return first.before[-1].text if first.traceback and first.before else ""

    @property
    def is_of_a_thread(self) -> bool:
        return self.preface.startswith("Exception in thread")

    @property
    def reached_the_top(self) -> bool:
        """Whether the traceback starts at a module's top level, as an uncaught one does.

        A caught exception's traceback starts in the function that caught it.
        """
        if self.is_nested and self.earlier:
            return self.earlier.reached_the_top
        if not self.frames:
            return False
        return self.frames[0].function in ("<module>", "_run_module_as_main", "_bootstrap", None)

    @property
    def is_of_an_import(self) -> bool:
        return self.text.startswith(("ModuleNotFoundError", "ImportError"))

    @property
    def cannot_be_caught(self) -> bool:
        """Whether the exception came up through `python -m` itself."""
        return bool(self.frames) and self.frames[0].function == "_run_module_as_main"

    @property
    def is_announced(self) -> bool:
        """Whether the line before it says that the program will cope."""
        first = self.chain()[-1]
        lines = [*first.before[-1:], *first.traceback[:1]]
        return any(line_kinds.kind_of(line.text) is Kind.RECOVERY for line in lines)

    @property
    def is_harmless(self) -> bool:
        """Whether it only looks like a failure, as an exception in a finalizer does."""
        if not self.traceback and not self.is_in_field:
            before = self.before[-1].text if self.before else ""
            if _DIALOGUE.match(before) and line_kinds.is_exception(self.text):
                return True  # It is in a language model's sample.
            is_the_linkers = self.text.startswith("collect2: ")
            return bool(_LINKER_PROBE.search(before if is_the_linkers else self.said[0].text))
        if line_kinds.is_warning(self.preface) and self.is_announced:
            return not self.reached_the_top
        return bool(_NOT_FATAL.search(self.preface))

    def chain(self) -> list["Error"]:
        """Itself, and then each earlier exception."""
        errors = [self]
        while errors[-1].earlier:
            errors.append(errors[-1].earlier)
        return errors
