"""Tells, from what joins a shell's commands, whether the job goes on after a script has failed."""

from amlio import shell
from amlio.scripts.launches import Launch


class FailureTracker:
    """Sets `is_failure_ignored` on a launch once later commands show that the job goes on."""

    def __init__(self) -> None:
        self.chain: list[Launch] = []
        """The launches since the last operator other than `&&`."""
        self._passed_over: list[Launch] = []
        """The launches whose failure would not stop the shell."""

    def join(self, joint: str, following: list[shell.Word], *, stops_on_error: bool) -> None:
        """Notes the operator after a command. `following` is the next command, if any."""
        if joint.startswith("&&") or not joint:
            return
        if joint.startswith("||"):
            values = [each.value for each in following]
            exits_with_failure = values[:1] == ["exit"] and values[1:] != ["0"]
            for launch in self.chain:
                launch.is_failure_ignored = not exits_with_failure
        elif joint.startswith(("|", "&")) or not stops_on_error:
            self._passed_over += self.chain
        self.chain = []

    def go_on(self) -> None:
        """Notes that the shell starts other work, or ends with success."""
        for launch in self._passed_over:
            launch.is_failure_ignored = True
        self._passed_over = []
