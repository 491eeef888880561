"""Random scripts with a parser, random command lines for them, and what really happens."""

import contextlib
import io
import sys

NAMES = ("rate", "rank", "epochs", "epoch-size", "out", "out_dir", "mode", "verbose", "sizes")
VALUES = ("3", "0", "12", "-1", "0.5", "3.0", "1e3", "-1e-3", "a", "b", "A", "x y", "", "True")
ARGPARSE_OPTIONS = (
    *("", "type=int", "type=float", "required=True", "type=int, required=True", "type=bool"),
    *("choices=['a', 'b']", "type=int, choices=range(4)", "type=str.lower, choices=['a']"),
    *("nargs='+', type=int", "nargs='*'", "nargs='?'", "nargs=2", "action='append'"),
    *("action='store_true'", "action='store_true'", "action='count'", "type=int, default=3"),
    *("type=lambda text: text", "nargs=argparse.REMAINDER", "choices=[0, 3]"),
)
ARGPARSE_POSITIONALS = ("", "type=int", "nargs='?'", "nargs='*'", "nargs='+', type=int", "nargs=2")
ARGPARSE_SETTINGS = ("", "", "", "allow_abbrev=False", "add_help=False", "prefix_chars='-+'")
CLICK_OPTIONS = (
    *("", "type=int", "default=0.5", "default=3", "required=True", "type=bool", "is_flag=True"),
    *("type=click.Choice(['a', 'b'])", "type=click.Choice(['a'], case_sensitive=False)"),
    *("type=click.IntRange(0, 5)", "type=click.IntRange(0, 5, clamp=True)", "count=True"),
    *("nargs=2, type=int", "multiple=True, type=int", "type=(str, int)", "default=False"),
    *("required=True, default='a'", "type=click.FloatRange(max=1)", "flag_value='a'"),
)
CLICK_ARGUMENTS = ("", "type=int", "required=False", "nargs=-1", "default='a'", "nargs=2")
CLICK_SETTINGS = (
    *("", "", "", "context_settings={'allow_extra_args': True}"),
    "context_settings=dict(ignore_unknown_options=True)",
    "context_settings=dict(ignore_unknown_options=True, allow_extra_args=True)",
)


def _options(chance, kinds):
    """Each as its flags and its keywords."""
    letters = set()
    for name in chance.sample(NAMES, chance.randint(1, 4)):
        has_letter = name[0] not in letters and chance.random() < 0.4
        letters.add(name[0])
        yield [f"--{name}", *[f"-{name[0]}"] * has_letter], chance.choice(kinds)


def _positionals(chance, kinds):
    return [(f"p{n}", chance.choice(kinds)) for n in range(chance.choice((0, 0, 0, 1, 1, 2)))]


def _listed(*parts):
    return ", ".join(filter(None, parts))


def argparse_script(chance):
    """The script, and the flags of each level of its command line."""
    lines = [
        "import argparse",
        f"top = argparse.ArgumentParser({chance.choice(ARGPARSE_SETTINGS)})",
    ]
    levels = []
    for parser in ("top", "fit")[: chance.choice((1, 1, 1, 2))]:
        if parser == "fit":
            lines += [
                f"commands = top.add_subparsers(dest='command', required={chance.random() < 0.5})",
                "fit = commands.add_parser('fit')",
            ]
        lines.append(f"group = {parser}.add_mutually_exclusive_group()")
        lines.append("group.add_argument('--zero', action='store_true')")  # It must not be empty.
        options = list(_options(chance, ARGPARSE_OPTIONS))
        for flags, keywords in options:
            holder = "group" if "required" not in keywords and chance.random() < 0.3 else parser
            lines.append(f"{holder}.add_argument({_listed(*map(repr, flags), keywords)})")
        for name, keywords in _positionals(chance, ARGPARSE_POSITIONALS):
            lines.append(f"{parser}.add_argument({_listed(repr(parser + name), keywords)})")
        levels.append([flag for flags, _ in options for flag in flags])
    lines.append(chance.choice(("top.parse_args()", "top.parse_args()", "top.parse_known_args()")))
    return "\n".join(lines) + "\n", levels


def click_script(chance):
    lines, levels = ["import click"], []
    decorators = chance.choice(
        (["click.command"], ["click.command"], ["click.group", "top.command"])
    )
    for function, decorator in zip(("top", "fit"), decorators, strict=False):
        lines.append(f"@{decorator}({chance.choice(CLICK_SETTINGS)})")
        options = list(_options(chance, CLICK_OPTIONS))
        for flags, keywords in options:
            lines.append(f"@click.option({_listed(*map(repr, flags), keywords)})")
        for name, keywords in _positionals(chance, CLICK_ARGUMENTS)[: decorator != "click.group"]:
            lines.append(f"@click.argument({_listed(repr(name), keywords)})")
        lines.append(f"def {function}(**given): pass")
        levels.append([flag for flags, _ in options for flag in flags])
    return "\n".join([*lines, "top()"]) + "\n", levels


def command_line(chance, levels):
    words = []
    for index, flags in enumerate(levels):
        if index:
            words += chance.choice((["fit"], ["fit"], ["fit"], ["fit"], ["fat"], []))
        for _ in range(chance.randint(0, 3)):
            flag, value = chance.choice(flags), chance.choice((*VALUES, "3", "3", "a", "a"))
            other = chance.choice(flags)
            usual = [[flag, value]] * 10 + [[flag], [flag], [value], [value], [f"{flag}={value}"]]
            odd = [[flag[:4], value], [flag + value], [flag[1:], value], [flag, value, value]]
            words += chance.choice([*usual, *odd, [flag + other[1:]], ["--nope", value], ["--"]])
    return words


def is_refused(script, words):
    """Runs the script, as `python script.py WORDS` would."""
    before, sys.argv = sys.argv, ["script.py", *words]
    try:
        with contextlib.redirect_stderr(io.StringIO()), contextlib.redirect_stdout(io.StringIO()):
            exec(script, {"__name__": "__main__"})
    except SystemExit as end:
        return bool(end.code)
    finally:
        sys.argv = before
    return False
