"""Puts each question to a solver only once: in one run of amlio, and for a while across runs."""

import threading
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from importlib.metadata import version

from amlio.environments.solving import cache
from amlio.environments.solving.answers import Answer, NoAnswer, Unreachable
from amlio.environments.solving.channels import conda_settings
from amlio.environments.solving.conda import conda_question, solve_conda
from amlio.environments.solving.indexes import Indexes, user_indexes
from amlio.environments.solving.pip import PipQuestion, solve_pip
from amlio.system.threads import Once


class Solvers:
    """Answers questions, from several threads at once. Its methods raise `NoAnswer`."""

    def __init__(self) -> None:
        self._versions = version("py-rattler"), version("uv")
        self._channel_locks: dict[str, threading.Lock] = {}
        self._once = Once()
        self._asked_before: set[str] = set()
        self._unreachable: dict[str, Unreachable] = {}
        """By the registries that were asked, so that a hundred files do not wait for each."""

    def indexes(self, options: Iterable[tuple[str, str]]) -> Indexes:
        return user_indexes().with_options(options)

    def conda(self, specs: Sequence[str], channels: Sequence[str]) -> Answer:
        settings = conda_settings()
        question = conda_question(specs, channels, settings)
        ask = partial(
            self._ask, question, question.channels, partial(solve_conda, question, settings)
        )
        # rattler lets one process at a time fetch a channel. If that is silent, each would wait in
        # turn, so the first question goes alone.
        channels = repr(question.channels)
        with self._channel_locks.setdefault(channels, threading.Lock()):
            if channels not in self._asked_before:
                self._asked_before.add(channels)
                return ask()
        return ask()

    def pip(self, question: PipQuestion) -> Answer:
        indexes = question.indexes._replace(network=())
        deciding = question._replace(indexes=indexes)
        return self._ask(deciding, indexes, partial(solve_pip, question))

    def _ask(self, question: object, registries: object, solve: Callable[[], Answer]) -> Answer:
        key = cache.key_of(self._versions, question)
        # Unlike the key, this tells a good login from a bad one.
        exact, where = repr(question), repr(registries)

        def find_answer() -> Answer | NoAnswer:
            known = cache.recall(key) or self._unreachable.get(where)
            return known or self._solved(key, where, solve)

        answer = self._once(exact, find_answer)
        if isinstance(answer, NoAnswer):
            raise answer
        return answer

    def _solved(self, key: str, where: str, solve: Callable[[], Answer]) -> Answer | NoAnswer:
        try:
            answer = solve()
        except NoAnswer as error:
            if isinstance(error, Unreachable):
                self._unreachable[where] = error
            return error
        cache.keep(key, answer)
        return answer
