"""The parser that a launch really uses, if that can be read for certain."""

import re
from collections.abc import Iterator

from amlio.scripts.launches import Launch
from amlio.scripts.modules import Module
from amlio.scripts.parsers.model import Line, Parser
from amlio.scripts.parsers.things import Parsed, PartOfParser, Progress, Unreadable
from amlio.scripts.parsers.tracing import Tracer
from amlio.scripts.programs import Program, program_of

_PROGRAMS_KEPT = 512
_LONGEST_LINE = 500
_CHANGING_METHODS = r"\.(append|extend|insert|remove|pop|clear|update|add|setdefault)\("
_CHANGE = rf"\b(\s*(\[[^\]]*\])?\s*[+|]?=[^=]|{_CHANGING_METHODS})"
_CHANGE_IN_PLACE = rf"\b(\s*\[[^\]]*\]\s*=[^=]|\s*[+|]=|{_CHANGING_METHODS})"
_BUILDING = (".add_argument(", ".add_parser(", ".add_command(", ".command(")
_PRINTING = r"\s*(print\(|[\w.]*log\w*\.\w+\(|if \w+:)"
_ONLY_READS = re.compile(r"\b(list|tuple|set|sorted|len|print|join|enumerate|add_argument|Choice)$")
_READ_ARGUMENTS_TOO = {"absl", "fire", "typer", "click", "hydra", "runpy", "tyro", "jsonargparse"}

_known: dict[object, Parser | None] = {}


def parser_of(launch: Launch) -> Parser | None:
    """The parser that gets the launch's arguments, or None if it cannot be read for certain."""
    program = program_of(launch)
    # By content, so that an edit is seen and that equal code is traced once.
    key = (*program.folders, *((module.path, module.source) for module in program.modules))
    if key not in _known:
        if len(_known) >= _PROGRAMS_KEPT:
            _known.clear()
        try:
            _known[key] = read_parser(program)
        except Unreadable:
            _known[key] = None
    return _known[key]


def read_parser(program: Program) -> Parser:
    """Traces a program to its parser. Raises `Unreadable`, with the reason, if that fails."""
    contents = [module.source.content for module in program.modules]
    if not any("argparse" in content or "click" in content for content in contents):
        raise Unreadable("it uses neither argparse nor click")
    tracer = Tracer(program.local_module, Progress(changing=set()))
    parsed = tracer.trace(program.entry)

    # The trace sees only the code that it passes through. The text shows what other code may do.
    _expect_no_change_of_argv(program)
    _expect_no_further_flags(program, tracer)
    if changing := {name for name in tracer.progress.relied_on if _may_change(program, name)}:
        parsed = Tracer(program.local_module, Progress(changing)).trace(program.entry)
    if parsed.parser.library == "argparse" and parsed.parser.allows_unknown_flags:
        parsed.parser.drops_what_is_unknown = _drops_the_rest(program, parsed)
    return parsed.parser


def _lines_with(word: str, module: Module) -> Iterator[tuple[int, str]]:
    """The number and text of each line that has the word, except comment lines."""
    if word in module.source.content:
        for number, line in enumerate(module.text.content.split("\n"), start=1):
            if word in line and not line.lstrip().startswith("#"):
                yield number, line[:_LONGEST_LINE]


def _expect_no_change_of_argv(program: Program) -> None:
    for module in program.modules:
        for _, line in _lines_with("sys.argv", module):
            if re.search(rf"sys\.argv{_CHANGE}|del sys\.argv", line):
                raise Unreadable("`sys.argv` may be changed")


def _may_change(program: Program, name: str) -> bool:
    """Whether other code may add to the list or dictionary of this name, as to a registry."""
    holders = [module for module in program.modules if any(_lines_with(name, module))]
    for module in holders:
        for _, line in _lines_with(name, module):
            if re.search(rf"\b{name}({_CHANGE_IN_PLACE}| as )", line):
                return True
            passed_to = re.findall(rf"([\w.]+)\((?:[^()]*[ ,=])?{name} *[,)]", line)
            if any(not _ONLY_READS.search(function) for function in passed_to):
                return True
    return _has_unseen_modules(program) and holders != [program.entry]


def _expect_no_further_flags(program: Program, tracer: Tracer) -> None:
    """Raises `Unreadable` if code outside the trace may add to the parser.

    A parser in a global variable can be added to from anywhere, such as by a plug-in.
    """
    shared = [
        (scope.module, name)
        for scope in tracer.importer.scopes.values()
        for name, value in scope.variables.items()
        if isinstance(value, PartOfParser)
    ]
    # Another module's own command, which the script never names, is not the one that runs.
    entry = program.entry
    is_imported = any(
        holder is not entry and _may_name(entry, holder, name) for holder, name in shared
    )
    if is_imported and _has_unseen_modules(program):
        raise Unreadable("a module that is not read may add to a shared parser")
    if not shared:
        return
    traced = set(tracer.progress.changes)
    for module in program.modules:
        unseen = list(_untraced_building(module, traced))
        if not unseen:
            continue
        for holder, name in shared:
            if module is holder:
                may_be_added_to = any(f"{name}." in line for line in unseen)
            else:  # It may have been imported under another name.
                may_be_added_to = holder is not program.entry and name in module.source.content
            if may_be_added_to:
                raise Unreadable(f"`{name}` may be added to elsewhere")


def _untraced_building(module: Module, traced: set[Line]) -> Iterator[str]:
    """The lines that add to some parser, and that the trace did not pass through."""
    for method in _BUILDING:
        for number, line in _lines_with(method, module):
            if Line(module.path, number) not in traced:
                yield line


def _may_name(script: Module, holder: Module, name: str) -> bool:
    is_a_command = re.search(rf"^def {name}\(", holder.source.content, re.M)
    return not is_a_command or name in script.source.content


def _has_unseen_modules(program: Program) -> bool:
    contents = (module.source.content for module in program.modules)
    imports_by_name = any("import_module(" in each or "__import__(" in each for each in contents)
    return imports_by_name or None in program.folders or not program.is_whole


def _reads_of_arguments(program: Program) -> Iterator[str]:
    """The lines that read the command line, other than to print it."""
    for module in program.modules:
        for word in ("parse_known_", ".parse_args", "sys.argv", "HfArgumentParser"):
            for _, line in _lines_with(word, module):
                if not re.match(_PRINTING, line):
                    yield line


def _drops_the_rest(program: Program, parsed: Parsed) -> bool:
    """Whether nothing else reads the arguments that `parse_known_args` leaves over."""
    uses = list(_reads_of_arguments(program))
    module = next((each for each in program.modules if each.path == parsed.at.file), None)
    if module is None or len(uses) > 1 or program.packages & _READ_ARGUMENTS_TOO:
        return False
    line = module.text.line(parsed.at.number)
    rest = re.match(r"\s*\(?[\w.]+, *\*?(\w+)\)? *=", line)
    if rest is None:
        return re.search(r"parse_known_args\(\w*\)\[0\]", line) is not None
    variable = rest[1]
    if variable == "_":
        return True
    for number, other in _lines_with(variable, module):
        is_a_use = number != parsed.at.number and re.search(rf"\b{variable}\b", other)
        if is_a_use and not re.match(_PRINTING, other):
            return False
    return True
