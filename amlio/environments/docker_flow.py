"""When each command of a RUN runs, as far as `||`, `if` and `case` show it."""

from collections.abc import Iterator
from typing import NamedTuple

from amlio.shell import Script, errexit_after, program_words

_BRACES = {"{": 1, "}": -1}


class Flow(NamedTuple):
    chain: int = 0
    """The same for commands that `&&` and `||` join."""
    attempt: int = 0
    """How many of the chain's alternatives must have failed: in `a || b`, it is 1 for `b`."""
    branches: tuple[tuple[int, int], ...] = ()
    """Each `if` or `case` around it, with the number of the branch that it is in."""
    is_fatal: bool = True
    """If it runs and fails, so does the build."""

    def around(self, inner: "Flow") -> "Flow":
        """The flow of a command in the script that this one, an `sh -c`, runs."""
        chained = self if self.attempt else inner
        return chained._replace(
            branches=self.branches + inner.branches, is_fatal=self.is_fatal and inner.is_fatal
        )


def errexit_of_each(script: Script, text: str, *, at_first: bool) -> list[bool]:
    """For each command, whether `set -e` is surely on once it has run."""
    states, is_on = [], at_first
    depth = text[: script.commands[0][0].start].rpartition("\n")[2].count("(")
    joints = ["", *script.joints]
    for words, joint, branches in zip(script.commands, joints, _branches(script, 0), strict=False):
        depth = max(0, depth + joint.count("(") - joint.count(")"))
        values = [word.value for word in program_words(words)]
        if values[:1] == ["set"]:
            is_sure = not (depth or branches or "||" in joint)
            is_on = errexit_after(values[1:], was_on=is_on) and (is_on or is_sure)
        states.append(is_on)
    return states


def flows_of(script: Script, start: int, errexit: list[bool]) -> list[Flow]:
    """The flow of each command. `start` is the script's place in its file, to keep RUNs apart."""
    pairs = zip(_attempts(script, start), _branches(script, start), strict=True)
    flows = [Flow(chain, attempt, branches) for (chain, attempt), branches in pairs]
    for index in reversed(range(len(flows))):  # Each answer may rest on later ones.
        is_fatal = _is_fatal(script, flows, index, errexit[index])
        flows[index] = flows[index]._replace(is_fatal=is_fatal)
    return flows


def _attempts(script: Script, start: int) -> Iterator[tuple[int, int]]:
    """The `chain` and `attempt` of each command."""
    chain, attempt = start, 0
    groups = 0  # The brackets that are open after an `||`.
    for words, joint in zip(script.commands, ["", *script.joints], strict=False):
        groups = max(0, groups - joint.count(")"))
        if "||" in joint:
            attempt += 1
        elif not groups and (attempt or "&&" not in joint):
            chain, attempt = start + words[0].start, 0
        yield chain, attempt
        if attempt:
            groups += joint.count("(") + _BRACES.get(words[0].value, 0)


def _branches(script: Script, start: int) -> Iterator[tuple[tuple[int, int], ...]]:
    around: list[tuple[int, int]] = []
    for words, joint in zip(script.commands, ["", *script.joints], strict=False):
        if around and (words[0].value in ("elif", "else") or ";;" in joint):
            choice, branch = around.pop()
            around.append((choice, branch + 1))
        for word in words[: len(words) - len(program_words(words)) + 1]:
            if word.value in ("if", "case"):
                around.append((start + word.start, 0))
            elif word.value in ("fi", "esac") and around:
                around.pop()
        yield tuple(around)


def _is_fatal(script: Script, flows: list[Flow], index: int, exits_on_error: bool) -> bool:
    """Whether a command's failure reaches the end of the script without being caught."""
    if script.commands[index][0].value in ("if", "elif", "while", "until", "!"):
        return False
    for later in range(index + 1, len(flows)):
        joint = script.joints[later - 1].strip("()\n")
        if joint == "||":
            return _fails_too(script, flows, later)
        if joint == "&&":
            exits_on_error = False  # `set -e` passes over all but the last of such a list.
        elif script.commands[later][0].value != "}":
            return exits_on_error and joint in (";", "")
    return True


def _fails_too(script: Script, flows: list[Flow], first: int) -> bool:
    """Whether the fallback that starts at a command only passes the failure on."""
    for words, flow in zip(script.commands[first:], flows[first:], strict=True):
        if flow.attempt != flows[first].attempt:
            break
        values = [word.value for word in program_words(words)]
        if values[:1] == ["exit"]:
            return values[1:] != ["0"]
        if values == ["false"]:
            return flow.is_fatal
    return False
