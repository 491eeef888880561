"""What a solver says about one `conda` or `pip install` command."""

from typing import Any, NamedTuple


class NoAnswer(Exception):
    """The solver could not tell. The text says why, and holds no credentials."""


class Unreachable(NoAnswer):
    """A registry is down or locked, so other questions to it would fail too."""


class Refusal(NamedTuple):
    """A requirement that cannot be met. Each is known by its position in the question."""

    culprit: int
    others: list[int]
    """Those that it conflicts with."""
    reason: str
    is_missing: bool = False
    """No source has such a package or version, whatever else is installed."""
    doubt: str = ""
    """Why the real build may succeed all the same."""
    fitting_version: str = ""
    """One that can be installed with the rest."""

    @property
    def is_about_python(self) -> bool:
        """Whether the reason names Python. Both solvers give their reasons only in prose."""
        return "Python" in self.reason


class Answer(NamedTuple):
    packages: dict[str, str]
    """Versions by name. After a refusal, they are those with the culprits loosened."""
    refusals: list[Refusal]
    unknown: dict[str, str]
    """For each package whose own requirements could not be read, why not."""
    for_python: list[str]
    """Those of conda's packages that pip can see too."""
    is_lasting: bool = True
    """False if a registry failed on the way, so that the next try may say more."""

    def to_json(self) -> dict[str, Any]:
        return self._asdict() | {"refusals": [each._asdict() for each in self.refusals]}

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> "Answer":
        return cls(**data)._replace(refusals=[Refusal(**each) for each in data["refusals"]])
