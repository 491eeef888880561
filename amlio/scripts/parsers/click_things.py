"""Stand-ins for click's decorators and commands, which write down what the script declares."""

from collections.abc import Callable

from amlio.scripts.parsers.definitions import Function
from amlio.scripts.parsers.model import UNLIMITED, Bounds, Parameter, Parser, ValueType
from amlio.scripts.parsers.things import (
    UNKNOWN,
    Call,
    Parsed,
    PartOfParser,
    Thing,
    Unreadable,
    entries_of,
    expect_the_command_line,
    items_of,
    name_of,
    texts_of,
)

_TYPES = {
    **dict.fromkeys(("str", "click.STRING"), ValueType.TEXT),
    **dict.fromkeys(("int", "click.INT"), ValueType.INTEGER),
    **dict.fromkeys(("float", "click.FLOAT"), ValueType.FLOAT),
    **dict.fromkeys(("bool", "click.BOOL"), ValueType.TRUTH_WORD),
}
_RANGES = {"IntRange": ValueType.INTEGER, "FloatRange": ValueType.FLOAT}
_ENDING_OPTIONS = {"version_option": "--version", "help_option": "--help"}
_OUTSIDE_DEFAULTS = {"auto_envvar_prefix", "default_map"}
_UNDERSTOOD_SETTINGS = {
    *_OUTSIDE_DEFAULTS,
    *("ignore_unknown_options", "allow_extra_args", "allow_interspersed_args"),
    *("help_option_names", "max_content_width", "terminal_width", "show_default", "color", "obj"),
}
_DROPPED_ENDINGS = ("command", "cmd", "group", "grp")


def call_click(name: str, call: Call) -> object:
    """What `click.NAME(...)` gives."""
    if name in ("option", "argument", *_ENDING_OPTIONS):
        return _Declaration(name, call)
    if name in ("command", "group"):
        return _command_decorator(name, call, parent=None)
    if name in ("pass_context", "pass_obj"):
        return call.get(0, "f")
    if name == "Choice" and call.is_complete:
        ignores_case = call.get(1, "case_sensitive", True) is not True
        members = call.choices(call.get(0, "choices"))
        choices = tuple(map(str, members)) if isinstance(members, tuple) else None
        return _Type(ValueType.TEXT, choices=choices, ignores_case=ignores_case)
    if name in _RANGES and call.is_complete:
        return _Type(_RANGES[name], bounds=_bounds(call))
    if name in ("Path", "File", "DateTime", "UUID"):
        return _Type(ValueType.CUSTOM)
    return UNKNOWN.call(call)


class _Type(Thing):
    def __init__(
        self,
        kind: ValueType,
        *,
        choices: tuple[str, ...] | None = None,
        ignores_case: bool = False,
        bounds: Bounds | None = None,
    ) -> None:
        self.kind, self.choices = kind, choices
        self.ignores_case, self.bounds = ignores_case, bounds


def _bounds(call: Call) -> Bounds | None:
    # The third place is `clamp` in click 7 and `min_open` in click 8.
    if len(call.arguments) > 2 or call.keywords.get("clamp", False) is not False:
        return None
    low, high = call.get(0, "min"), call.get(1, "max")
    return Bounds(
        low if isinstance(low, int | float) else None,
        high if isinstance(high, int | float) else None,
        call.keywords.get("min_open") is True,
        call.keywords.get("max_open") is True,
    )


class _Declaration(Thing):
    """`click.option(...)` or `click.argument(...)`, which is read only if its command runs."""

    def __init__(self, kind: str, declared: Call) -> None:
        self._kind, self._declared = kind, declared

    def call(self, call: Call) -> object:
        target = call.get(0, "f")
        if isinstance(target, Function | Command):
            call.touches_a_parser()
            target.click_parameters.append(self)
        return target

    def parameter(self) -> Parameter:
        call, keywords = self._declared, self._declared.keywords
        if not call.is_complete or "cls" in keywords:
            raise Unreadable("an option has a class of its own, or `**` arguments")
        if self._kind in _ENDING_OPTIONS:
            # The first argument of `version_option` is the version, and not a flag.
            given = call.arguments[1:] if self._kind == "version_option" else call.arguments
            flags = _flags(texts_of(given, "a flag")) or (_ENDING_OPTIONS[self._kind],)
            return Parameter(
                flags[0], call.line, flags, min_values=0, max_values=0, may_end_the_run=True
            )

        names = texts_of(call.arguments or None, "an option's name")
        flags = _flags(names) if self._kind == "option" else ()
        if self._kind == "option" and not flags:
            raise Unreadable("an option has no flag")
        min_values, max_values = _count(
            call, is_option=bool(flags), has_opposite="/" in "".join(names)
        )
        has_other_source = keywords.keys() & {"default", "envvar", "prompt", "flag_value"}
        is_required = keywords.get("required", not flags and min_values > 0) is True
        value_type = _type(call)
        return Parameter(
            max(flags, key=len) if flags else names[0].upper(),
            call.line,
            flags,
            min_values,
            max_values,
            is_required=is_required and max_values > 0 and not has_other_source,
            type=value_type.kind,
            choices=value_type.choices,
            ignores_case=value_type.ignores_case,
            bounds=value_type.bounds,
            may_end_the_run="is_eager" in keywords and "callback" in keywords,
        )


def _flags(names: list[str]) -> tuple[str, ...]:
    """The flags among an option's names, of which `--shuffle/--no-shuffle` gives two.

    A name without a dash is the name of the function's parameter.
    """
    flags: list[str] = []
    for name in names:
        if not name.isidentifier():
            flags += [part.strip() for part in name.split("/") if part.strip()]
    if not all(flag.startswith("-") for flag in flags):
        raise Unreadable("an option does not start with a dash")
    return tuple(flags)


def _count(call: Call, *, is_option: bool, has_opposite: bool) -> tuple[int, int]:
    """The least and the most values that it takes."""
    keywords = call.keywords
    if is_option:
        is_flag = call.setting("is_flag", bool, has_opposite or "flag_value" in keywords)
        if is_flag or call.setting("count", bool, False):
            return 0, 0
    kind = keywords.get("type")
    several = items_of(kind)
    if several is None and kind is UNKNOWN and "nargs" not in keywords:
        return 1, UNLIMITED  # It may be a `click.Tuple`, which sets its own count.
    count = call.setting("nargs", int, len(several) if several else 1)
    if count < 0:
        return 0, UNLIMITED
    may_stand_alone = "is_flag" in keywords or "prompt_required" in keywords
    return (0, count) if may_stand_alone else (count, count)


def _type(call: Call) -> _Type:
    given = call.keywords.get("type")
    if isinstance(given, _Type):
        return given
    default = call.keywords.get("default")
    if given is None:  # click then goes by the default, though click 7 not by a boolean one.
        name = "str" if default is None else type(default).__name__
        return _Type(ValueType.CUSTOM if name == "bool" else _TYPES.get(name, ValueType.CUSTOM))
    return _Type(_TYPES.get(name_of(given) or "", ValueType.CUSTOM))


class _Decorator(Thing):
    def __init__(self, decorate: Callable[[object, Call], object]) -> None:
        self._decorate = decorate

    def call(self, call: Call) -> object:
        return self._decorate(call.get(0, "f"), call)


def _command_decorator(kind: str, declared: Call, parent: "Command | None") -> object:
    is_bare = isinstance(declared.get(0, "name"), Function)  # `@click.command`, without a call
    if is_bare:
        decorator = _command_decorator(kind, declared._replace(arguments=[]), parent)
        return decorator.call(declared) if isinstance(decorator, Thing) else UNKNOWN

    def decorate(function: object, call: Call) -> object:
        call.touches_a_parser()
        call.progress.changes.append(declared.line)
        command = Command(function, declared, is_group=kind == "group")
        if parent:
            parent.adopt(command, None)
        return command

    return _Decorator(decorate)


class Command(PartOfParser):
    """A click command or group."""

    def __init__(self, function: object, declared: Call, *, is_group: bool) -> None:
        self._function, self._declared = function, declared
        self.click_parameters: list[Thing] = []
        """The options whose decorators stand above that of the command."""
        self._subcommands: dict[str, Command] | None = {} if is_group else None

    def call(self, call: Call) -> object:
        call.touches_a_parser()
        expect_the_command_line(call.get(0, "args"))
        if len(call.arguments) > 1 or not call.setting("standalone_mode", bool, True):
            raise Unreadable("the script handles click's errors itself")
        own = ("args", "prog_name", "standalone_mode")
        settings = {key: value for key, value in call.keywords.items() if key not in own}
        raise Parsed(self._parser({}, settings), call.line)

    def call_method(self, name: str, call: Call) -> object:
        if name == "main":
            return self.call(call)
        if name in ("command", "group"):
            return _command_decorator(name, call, parent=self)
        if name != "add_command":
            return super().call_method(name, call)
        call.touches_a_parser()
        self.adopt(call.get(0, "cmd"), call.get(1, "name"))
        return None

    def adopt(self, command: object, name: object) -> None:
        """Adds a subcommand to this group, under `name` or else under its own name."""
        if self._subcommands is None or not isinstance(command, Command):
            raise Unreadable("a subcommand cannot be read")
        self._subcommands.update(dict.fromkeys(command._names(name), command))

    def _names(self, given: object) -> list[str]:
        name = given or self._declared.get(0, "name")
        if name is not None or not isinstance(self._function, Function):
            return texts_of([name], "a subcommand's name")
        whole = self._function.name.lower().replace("_", "-")
        start, _, ending = whole.rpartition("-")
        # Since click 8.2, `train_command` is called `train`.
        return [whole, start] if start and ending in _DROPPED_ENDINGS else [whole]

    def _parser(self, inherited: dict[str, object], given: dict[str, object]) -> Parser:
        declared = self._declared
        is_unusual = declared.keywords.keys() & {"cls", "params", "commands", "chain"}
        if is_unusual or len(declared.arguments) > 1 or not declared.is_complete:
            raise Unreadable("the command has unusual settings")
        if not isinstance(self._function, Function):
            raise Unreadable("a decorator that is not read may add options")
        settings = inherited | self._context_settings() | given
        if not settings.keys() <= _UNDERSTOOD_SETTINGS:
            raise Unreadable("the command has unusual `context_settings`")

        parser = Parser("click", declared.line)
        context = declared._replace(keywords=settings)
        parser.allows_unknown_flags = context.setting("ignore_unknown_options", bool, False)
        parser.allows_extra_words = context.setting("allow_extra_args", bool, False)
        parser.mixes_flags_and_positionals = context.setting(
            "allow_interspersed_args", bool, self._subcommands is None
        )
        parser.helps_when_given_nothing = (
            self._subcommands is not None or "no_args_is_help" in declared.keywords
        )
        for flag in self._help_flags(settings):
            parser.add(
                Parameter(
                    flag, declared.line, (flag,), min_values=0, max_values=0, may_end_the_run=True
                )
            )
        for each in (*reversed(self._function.click_parameters), *self.click_parameters):
            if isinstance(each, _Declaration):
                parser.add(each.parameter())
        # A group's function, or an option's callback, can load defaults from a file.
        has_default_map = "default_map" in self._function.scope.module.text.content
        if has_default_map:
            settings["default_map"] = UNKNOWN
        parser.has_outside_defaults = bool(settings.keys() & _OUTSIDE_DEFAULTS)
        if self._subcommands is not None:
            handed_down = {*_OUTSIDE_DEFAULTS, "help_option_names"} & settings.keys()
            parser.subcommands = {
                name: command._parser_if_readable({key: settings[key] for key in handed_down})
                for name, command in self._subcommands.items()
            }
            parser.requires_subcommand = "invoke_without_command" not in declared.keywords
        return parser

    def _parser_if_readable(self, inherited: dict[str, object]) -> Parser | None:
        try:
            return self._parser(inherited, {})
        except Unreadable:
            return None

    def _context_settings(self) -> dict[str, object]:
        given = self._declared.keywords.get("context_settings")
        settings = {} if given is None else entries_of(given)
        if settings is None:
            raise Unreadable("`context_settings` is not a constant")
        return settings

    def _help_flags(self, settings: dict[str, object]) -> list[str]:
        if not self._declared.setting("add_help_option", bool, True):
            return []
        if "help_option_names" not in settings:
            return ["--help"]
        return texts_of(items_of(settings["help_option_names"]), "`help_option_names`")
