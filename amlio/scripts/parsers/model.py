"""What a script's parser accepts, in one form for argparse and click."""

from enum import Enum, auto
from typing import Literal, NamedTuple

UNLIMITED = 1 << 30


class Line(NamedTuple):
    """Where something stands in the user's code."""

    file: str
    number: int


class ValueType(Enum):
    """What the parser makes of a value's text."""

    TEXT = auto()
    LOWER_CASE = auto()
    UPPER_CASE = auto()
    INTEGER = auto()
    FLOAT = auto()
    JSON = auto()
    PYTHON_BOOL = auto()
    """`type=bool` in argparse, for which any text but the empty one is true."""
    TRUTH_WORD = auto()
    """`strtobool` and click's `bool`, which take words such as `yes` and `off`."""
    CUSTOM = auto()
    """The script's own function. It is never called, so it is taken to accept anything."""


class Bounds(NamedTuple):
    """The limits of click's `IntRange` or `FloatRange`."""

    low: float | None
    high: float | None
    excludes_low: bool = False
    excludes_high: bool = False


class Parameter(NamedTuple):
    """An option, a switch or a positional argument."""

    name: str
    """Its longest flag, or the name of a positional argument."""
    line: Line
    flags: tuple[str, ...] = ()
    min_values: int = 1
    max_values: int = 1
    """How many values it takes. A switch takes none."""
    is_required: bool = False
    type: ValueType = ValueType.TEXT
    choices: tuple[object, ...] | range | None = None
    ignores_case: bool = False
    bounds: Bounds | None = None
    has_default: bool = False
    may_take_flags: bool = False
    """With a number for `nargs`, recent versions of argparse take even a flag for a value."""
    takes_the_rest: bool = False
    """All later words are its values, even those that look like flags."""
    may_end_the_run: bool = False
    """Like `--help`, it can end the script before the other arguments are judged."""


class ExclusiveGroup(NamedTuple):
    members: list[Parameter]
    is_required: bool


class Parser:
    """One level of a command line. Each subcommand has a parser of its own."""

    def __init__(self, library: Literal["argparse", "click"], line: Line) -> None:
        self.library, self.line = library, line
        self.options: dict[str, Parameter] = {}
        """By flag, so one with several flags is here several times."""
        self.positionals: list[Parameter] = []
        self.exclusive_groups: list[ExclusiveGroup] = []
        self.subcommands: dict[str, Parser | None] | None = None
        """None stands for a subcommand whose parser cannot be read."""
        self.requires_subcommand = False
        self.prefix_characters = "-"
        self.file_prefixes = ""
        """A word that starts with one of these names a file of further arguments."""
        self.allows_abbreviations = False
        self.allows_unknown_flags = False
        self.allows_extra_words = False
        self.mixes_flags_and_positionals = True
        self.drops_what_is_unknown = False
        """The script throws away what `parse_known_args` leaves over."""
        self.helps_when_given_nothing = False
        """It then prints its help and, before click 8.2, succeeds."""
        self.has_outside_defaults = False
        """A required option may get its value from a variable or a file."""

    def add(self, parameter: Parameter) -> None:
        if parameter.flags:
            self.options.update(dict.fromkeys(parameter.flags, parameter))
        else:
            self.positionals.append(parameter)
