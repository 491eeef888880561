"""Stand-ins for argparse's objects, which write down what the script declares."""

from amlio.scripts.parsers.definitions import Class, source_text_of
from amlio.scripts.parsers.model import UNLIMITED, ExclusiveGroup, Parameter, Parser, ValueType
from amlio.scripts.parsers.things import (
    UNKNOWN,
    Call,
    Parsed,
    PartOfParser,
    Unreadable,
    expect_the_command_line,
    items_of,
    name_of,
    texts_of,
)

_TYPES = {
    "str": ValueType.TEXT,
    "str.lower": ValueType.LOWER_CASE,
    "str.upper": ValueType.UPPER_CASE,
    "int": ValueType.INTEGER,
    "float": ValueType.FLOAT,
    "bool": ValueType.PYTHON_BOOL,
    "json.loads": ValueType.JSON,
    "distutils.util.strtobool": ValueType.TRUTH_WORD,
}
_COUNTS: dict[object, tuple[int, int]] = {
    None: (1, 1),
    "?": (0, 1),
    "*": (0, UNLIMITED),
    "+": (1, UNLIMITED),
    "...": (0, UNLIMITED),
}
_ENDING_ACTIONS = ("help", "version")
_SWITCH_ACTIONS = ("store_true", "store_false", "store_const", "append_const", "count")
_VALUE_ACTIONS = (None, "store", "append", "extend")
_ON_OR_OFF = "argparse.BooleanOptionalAction"
_PARSING = ("parse_args", "parse_intermixed_args")
_LENIENT_PARSING = ("parse_known_args", "parse_known_intermixed_args")
_HARMLESS = (
    *("set_defaults", "get_default", "error"),
    *("print_help", "print_usage", "format_help", "format_usage"),
)


class _Container(PartOfParser):
    """A parser or one of its groups: what `add_argument` can be called on."""

    def __init__(self, root: "ArgumentParser", group: ExclusiveGroup | None = None) -> None:
        self.root, self._group = root, group

    def call_method(self, name: str, call: Call) -> object:
        if name in _HARMLESS:
            return UNKNOWN
        call.touches_a_parser()
        if name == "add_argument":
            parameter = _parameter(call, self.root.parser.prefix_characters)
            self.root.add(parameter)
            if self._group:
                self._group.members.append(parameter)
            return PartOfParser()
        if name == "add_argument_group":
            return _Container(self.root)
        if name == "add_mutually_exclusive_group":
            group = ExclusiveGroup([], call.keywords.get("required") is True)
            self.root.parser.exclusive_groups.append(group)
            return _Container(self.root, group)
        raise Unreadable(f"`{name}` is called on a parser")


class ArgumentParser(_Container):
    def __init__(self, call: Call) -> None:
        super().__init__(self)
        call.touches_a_parser()
        if len(call.arguments) > 4 or not call.setting("exit_on_error", bool, True):
            raise Unreadable("the parser has unusual settings")
        self.parser = parser = Parser("argparse", call.line)
        parser.prefix_characters = call.setting("prefix_chars", str, "-") or "-"
        parser.file_prefixes = call.setting("fromfile_prefix_chars", str, "")
        parser.allows_abbreviations = call.setting("allow_abbrev", bool, True)
        self._resolves_conflicts = call.setting("conflict_handler", str, "error") == "resolve"
        if call.setting("add_help", bool, True):
            prefix = "-" if "-" in parser.prefix_characters else parser.prefix_characters[0]
            flags = f"{prefix}h", f"{prefix * 2}help"
            self.add(
                Parameter(
                    flags[1], call.line, flags, min_values=0, max_values=0, may_end_the_run=True
                )
            )
        if "parents" in call.keywords:
            self._inherit(items_of(call.keywords["parents"]))

    def _inherit(self, parents: list[object] | None) -> None:
        if parents is None:
            raise Unreadable("the parser's `parents` cannot be read")
        for parent in parents:
            if not isinstance(parent, ArgumentParser) or parent.parser.subcommands is not None:
                raise Unreadable("the parser's `parents` cannot be read")
            options = {each.flags: each for each in parent.parser.options.values()}
            for parameter in (*options.values(), *parent.parser.positionals):
                self.add(parameter)
            self.parser.exclusive_groups += [
                ExclusiveGroup(list(group.members), group.is_required)
                for group in parent.parser.exclusive_groups
            ]

    def add(self, parameter: Parameter) -> None:
        is_repeated = any(flag in self.parser.options for flag in parameter.flags)
        if is_repeated and not self._resolves_conflicts:
            raise Unreadable(f"{parameter.name} is added twice")
        if not parameter.flags and self.parser.subcommands is not None:
            raise Unreadable("a positional argument follows the subcommands")
        self.parser.add(parameter)

    def call_method(self, name: str, call: Call) -> object:
        if name in (*_PARSING, *_LENIENT_PARSING):
            call.touches_a_parser()
            expect_the_command_line(call.get(0, "args"))
            is_lenient = name in _LENIENT_PARSING
            self.parser.allows_unknown_flags = self.parser.allows_extra_words = is_lenient
            raise Parsed(self.parser, call.line)
        if name == "add_subparsers":
            return _Subparsers(self.parser, call)
        return super().call_method(name, call)


class _Subparsers(PartOfParser):
    def __init__(self, parent: Parser, call: Call) -> None:
        call.touches_a_parser()
        if call.keywords.keys() & {"parser_class", "action"} or parent.subcommands is not None:
            raise Unreadable("the subcommands have unusual settings")
        self._parent, self._progress = parent, call.progress
        self._subcommands: dict[str, Parser | None] = {}
        parent.subcommands = self._subcommands
        parent.requires_subcommand = call.keywords.get("required") is True

    def set_attribute(self, name: str, value: object) -> None:
        if name == "required":
            self._parent.requires_subcommand = value is True and self._progress.is_certain
        elif name not in ("dest", "metavar"):
            super().set_attribute(name, value)

    def call_method(self, name: str, call: Call) -> object:
        if name != "add_parser":
            return super().call_method(name, call)
        names = texts_of([call.get(0, "name")], "a subcommand's name")
        if "aliases" in call.keywords:
            names += texts_of(items_of(call.keywords["aliases"]), "a subcommand's alias")
        subcommand = ArgumentParser(call)
        self._subcommands.update(dict.fromkeys(names, subcommand.parser))
        return subcommand


def _parameter(call: Call, prefix_characters: str) -> Parameter:
    """What one `add_argument` declares."""
    names = texts_of(call.arguments or [call.keywords.get("dest")], "an argument's name")
    flags = tuple(name for name in names if name[0] in prefix_characters)
    if flags != tuple(names) and len(names) > 1:
        raise Unreadable("argparse refuses these names")
    name = max(names, key=len)
    is_required = call.keywords.get("required") is True
    action = call.keywords.get("action")

    if name_of(action) == _ON_OR_OFF:
        flags += tuple(f"--no-{flag[2:]}" for flag in flags if flag.startswith("--"))
        return Parameter(
            name, call.line, flags, min_values=0, max_values=0, is_required=is_required
        )
    if action in _SWITCH_ACTIONS or action in _ENDING_ACTIONS:
        ends = action in _ENDING_ACTIONS
        return Parameter(
            name,
            call.line,
            flags,
            min_values=0,
            max_values=0,
            is_required=is_required,
            may_end_the_run=ends,
        )
    if action not in _VALUE_ACTIONS and not _only_stores(action):
        raise Unreadable("an argument has an action of its own")

    count = call.keywords.get("nargs")
    if not isinstance(count, int) and count not in _COUNTS:
        raise Unreadable("`nargs` is not a constant")
    min_values, max_values = (count, count) if isinstance(count, int) else _COUNTS[count]
    converter = call.keywords.get("type")
    kind = ValueType.TEXT
    if converter is not None:
        kind = _TYPES.get(name_of(converter) or "", ValueType.CUSTOM)
    return Parameter(
        name,
        call.line,
        flags,
        min_values,
        max_values,
        is_required=is_required if flags else min_values > 0,
        type=kind,
        choices=call.choices(call.keywords.get("choices")),
        has_default="default" in call.keywords,
        may_take_flags=isinstance(count, int),
        takes_the_rest=count == "...",
    )


def _only_stores(action: object) -> bool:
    """Whether a custom action leaves the flags and their counts as `add_argument` gives them."""
    if not isinstance(action, Class) or list(map(name_of, action.bases)) != ["argparse.Action"]:
        return False
    source = source_text_of(action.node, action.module)
    return not any(word in source for word in ("__init__", "exit", "quit", "required", "add_arg"))
