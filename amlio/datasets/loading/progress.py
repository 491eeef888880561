"""A loader's place in its epochs, and where its next pass starts."""

from amlio.diagnostics.reporter import Reporter


class Progress:
    """Tracks the epoch, and how much of it is done.

    A pass that has handed out all its batches is an epoch, whether or not more was asked of it.
    The place stays at the epoch's last step until the pass ends or another begins, so a state
    that is saved after the last batch still names the epoch of that batch.
    """

    def __init__(self, epoch: int, *, is_shuffled: bool) -> None:
        self.epoch, self.done = epoch, 0
        """In steps or, in an elastic run, in samples."""
        self._is_shuffled = is_shuffled
        self._continues = False
        """The next pass starts at `done`, since a state was loaded."""
        self._is_epoch_settled = False
        """The next pass is of `epoch`, even if all its steps were taken."""
        self._repeats = 0

    def choose_epoch(self, epoch: int) -> None:
        if epoch != self.epoch:
            self.epoch, self.done = epoch, 0
        self._is_epoch_settled = True

    def resume(self, epoch: int, done: int, *, stay_in_epoch: bool) -> None:
        self.epoch, self.done = epoch, done
        self._continues, self._is_epoch_settled = True, stay_in_epoch

    def begin_pass(self, steps: int, left: int) -> tuple[int, int]:
        """The epoch and the place of a pass that starts now. `left` of `steps` are not done."""
        if not self._is_epoch_settled:
            if steps and not left:
                self.finish(self.epoch)
            elif not self._continues:
                self._note_if_stuck(steps - left, steps)
        if not self._continues:
            self.done = 0
        self._continues = self._is_epoch_settled = False
        return self.epoch, self.done

    def reach(self, epoch: int, done: int) -> None:
        if epoch == self.epoch:  # A pass of an epoch that was left no longer counts.
            self.done = done

    def finish(self, epoch: int) -> None:
        if epoch == self.epoch:
            self.epoch, self.done, self._repeats = epoch + 1, 0, 0

    def _note_if_stuck(self, taken: int, steps: int) -> None:
        """Warns of a loop that always stops early. A look at the first batch is harmless."""
        if not self._is_shuffled or taken <= 1:
            return
        self._repeats += 1
        if self._repeats == 2:
            Reporter().note(
                f"the loader repeats the order of epoch {self.epoch}, since its passes stop after "
                f"{taken} of {steps} batches; call set_epoch before each pass for a new order"
            )
