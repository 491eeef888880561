"""Follows a shell's branches far enough to tell whether a command is sure to run."""

from amlio import shell

_CLOSING = ("fi", "done", "esac", "}")
_TESTS = ("[", "[[", "test", "grep", "command", "which", "type")


class Branches:
    """The branches, loops and functions that are open at one point of some shell code.

    Call `enter` before each simple command, and `leave` after it.
    """

    def __init__(self) -> None:
        self._open: list[str] = []
        """The keywords of the open blocks, outermost first. `body` is a function's body."""
        self._follows_a_test = False

    @property
    def is_sure(self) -> bool:
        """Whether the current command runs whenever the shell gets this far."""
        return not self._follows_a_test and all(each == "{" for each in self._open)

    def enter(self, words: list[shell.Word], joint: str) -> list[shell.Word]:
        """Notes the keywords that start a command, and returns the words after them, if any."""
        for index, word in enumerate(words):
            if word.value in ("if", "while", "until"):
                self._open.append(word.value)
            elif word.value in ("for", "case", "select", "function"):
                opens_body = word.value == "function" and words[-1].value == "{"
                self._open.append("body" if opens_body else word.value)
                return []  # The remaining words are names and values, not a command.
            elif word.value == "{" and self._innermost == "function":
                self._open[-1] = "body"
            elif word.value == "{":
                self._open.append("{")
            elif word.value in _CLOSING:
                self._open = self._open[:-1]
            elif word.value == "!":
                self._follows_a_test = True
            elif word.value not in ("then", "elif", "else", "do"):
                return self._unless_a_label(words[index:], joint)
        return []

    @property
    def _innermost(self) -> str | None:
        return self._open[-1] if self._open else None

    def _unless_a_label(self, words: list[shell.Word], joint: str) -> list[shell.Word]:
        """The words, or none if they are a function's name or a pattern of `case`."""
        if joint.startswith("()") and "=" not in words[-1].value:
            self._open.append("function")
            return []
        is_pattern = self._innermost == "case" and len(words) == 1 and joint[:1] in (")", "|")
        return [] if is_pattern else words

    def leave(self, program: str, joint: str) -> None:
        """Notes whether the operator after this command makes the next command conditional."""
        if joint.startswith("||") or (joint.startswith("&&") and program in _TESTS):
            self._follows_a_test = True
        elif not joint.startswith(("&&", "|")):
            self._follows_a_test = False
