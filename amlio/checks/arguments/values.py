"""Mistakes in the values that a script's flags get: their types, choices and ranges."""

import json
from collections.abc import Callable, Iterator
from itertools import takewhile

from amlio import shell
from amlio.checks.arguments.mistakes import (
    FALSE_WORDS,
    TRUE_WORDS,
    Mistake,
    as_written,
    cited,
    is_a_default,
    listed,
    mistake,
    only_pasted_value,
    place_of,
)
from amlio.diagnostics import did_you_mean, shown
from amlio.scripts.parsers.flags import is_value_only_in_newer_pythons
from amlio.scripts.parsers.matching import Match, Use
from amlio.scripts.parsers.model import Bounds, Parameter, ValueType
from amlio.scripts.rendering import Pasted
from amlio.scripts.words import Argument, Written
from amlio.spec import CommandJob
from amlio.spec.search import Draw

_CONTINUOUS = ("uniform", "loguniform", "normal", "lognormal")


def _truth(text: str) -> bool:
    word = text.strip().lower()
    if word == "none" or word not in (*TRUE_WORDS, *FALSE_WORDS, ""):
        raise ValueError(text)
    return word in TRUE_WORDS


_CONVERTERS: dict[ValueType, Callable[[str], object]] = {
    ValueType.TEXT: str,
    ValueType.LOWER_CASE: str.lower,
    ValueType.UPPER_CASE: str.upper,
    ValueType.INTEGER: int,
    ValueType.FLOAT: float,
    ValueType.JSON: json.loads,
    ValueType.PYTHON_BOOL: bool,
    ValueType.TRUTH_WORD: _truth,
}
_WANTED = {
    ValueType.INTEGER: "a whole number",
    ValueType.FLOAT: "a number",
    ValueType.JSON: "JSON",
    ValueType.TRUTH_WORD: "true or false",
}


def value_mistakes(job: CommandJob, level: Match) -> Iterator[Mistake]:
    is_click = level.parser.library == "click"
    last_uses = {use.parameter.name: use for use in level.uses}
    for use in level.uses:
        if use.parameter.max_values == 0 or use.lacks_a_dash(level.parser):
            continue
        # A value that is itself a flag is a mistake of another kind.
        values = takewhile(lambda word: word.value not in level.parser.options, use.values)
        found = next(filter(None, (_mistake_in(job, level, use, word) for word in values)), None)
        if found is None:
            continue
        # Of a repeated flag, argparse converts every value, and click only the last.
        is_overridden = last_uses[use.parameter.name] is not use
        if not (is_overridden and (is_click or found.rule == "false-read-as-true")):
            yield found.doubted(is_click and level.may_have_unseen_flags)


def _mistake_in(job: CommandJob, level: Match, use: Use, word: Argument) -> Mistake | None:
    parameter, source = use.parameter, only_pasted_value(word)
    if not word.is_known:
        if source and word.value == shell.HOLE and not word.word.expands:
            return _unknown_value(parameter, word, source)
        return None
    if found := _known_value(parameter, word):
        return found.doubted(source is not None and _may_be_respelt(job, source))
    if source and _is_sent_as_a_float(job, source) and parameter.type is ValueType.INTEGER:
        message = f"the SDK sends this default as {word.value}.0, and {_takes(parameter)}"
        fix = "give the input `type: integer`"
        return mistake("argument-type", parameter.name, place_of(word), message, fix).doubted()
    if level.parser.library == "argparse" and use.flag and not use.is_attached(word):
        return _number_like_a_flag(use.flag, word)
    return None


def _takes(parameter: Parameter) -> str:
    return f"{parameter.name} takes {_WANTED[parameter.type]} ({cited(parameter.line)})"


def _may_be_respelt(job: CommandJob, source: Pasted) -> bool:
    """Whether the service, which knows the value's type, might write `true` or `3` for it."""
    value = source.value
    is_whole_float = value.type == "number" and (value.text or "").endswith(".0")
    has_component = job.step is not None and job.step.component is not None
    is_typed = value.parameter is not None or has_component
    return is_typed and (is_whole_float or value.type == "boolean")


def _is_sent_as_a_float(job: CommandJob, source: Pasted) -> bool:
    declared = job.step.declared_inputs.get(source.reference.name) if job.step else None
    return declared is not None and declared.type == "number" and is_a_default(job, source)


def _number_like_a_flag(flag: Argument, word: Argument) -> Mistake | None:
    if not is_value_only_in_newer_pythons(word.value):
        return None
    message = f"before Python 3.14, argparse takes {as_written(word)} for a flag"
    fix = f"join it to its flag with `=`, as in {flag.value}=VALUE"
    return mistake("flag-without-value", flag.value, place_of(word), message, fix).doubted()


def _known_value(parameter: Parameter, word: Argument) -> Mistake | None:
    name, text, convert = parameter.name, word.value, _CONVERTERS.get(parameter.type)
    if convert is None:
        return None
    try:
        value = convert(text)
    except RecursionError:
        return None
    except ValueError:
        message = f"{_takes(parameter)}, and gets {shown(text)}"
        return mistake(
            "argument-type", name, place_of(word), message, _fix_for_type(parameter, text)
        )
    if parameter.type is ValueType.PYTHON_BOOL and text.lower() in FALSE_WORDS:
        return _read_as_true(parameter, place_of(word), shown(text))
    if fix := _outside_choices(parameter, value) or _outside_bounds(parameter.bounds, value):
        message = f"{name} does not take {shown(text)} ({cited(parameter.line)})"
        return mistake("argument-choice", name, place_of(word), message, fix)
    return None


def _fix_for_type(parameter: Parameter, text: str) -> str:
    if parameter.max_values > 1 and len(text.replace(",", " ").split()) > 1:
        return "write the values with only spaces between them, and no quotes around them"
    if parameter.type is ValueType.INTEGER:
        try:
            number = float(text)
        except ValueError:
            pass
        else:
            if number.is_integer() and abs(number) < 2**53:
                return f"write {int(number)}"
            return "write a whole number, or have the script take a float"
    return f"write {_WANTED[parameter.type]}"


def _read_as_true(parameter: Parameter, place: Written, what: str) -> Mistake:
    message = f"{parameter.name} has type=bool ({cited(parameter.line)}), so {what} is read as true"
    fix = 'in the script, write type=lambda text: text.lower() == "true"'
    return mistake("false-read-as-true", parameter.name, place, message, fix)


def _outside_choices(parameter: Parameter, value: object) -> str | None:
    """The fix if the value is not among the parameter's choices, or else None."""
    choices = parameter.choices
    if choices is None:
        return None
    if isinstance(choices, range):
        # `in` would count through the whole range for anything but an int.
        whole = int(value) if isinstance(value, float) and value.is_integer() else value
        if isinstance(whole, int) and whole in choices:
            return None
        step = f", in steps of {choices.step}" if choices.step != 1 else ""
        fix = f"write a number from {choices[0]} to {choices[-1]}{step}"
        return "give it type=int in the script" if isinstance(value, str) else fix
    texts = [str(each) for each in choices]
    if value in choices:
        return None
    if parameter.ignores_case and str(value).casefold() in map(str.casefold, texts):
        return None
    if isinstance(value, str) and value in texts:
        return "its choices are not text, so give it their `type` in the script"
    near = did_you_mean(value, texts) if isinstance(value, str) else None
    return near or f"write {listed(texts)}"


def _outside_bounds(bounds: Bounds | None, value: object) -> str | None:
    """The fix if the value is outside the bounds, or else None."""
    if bounds is None or not isinstance(value, int | float):
        return None
    if bounds.low is not None:
        if bounds.excludes_low and value <= bounds.low:
            return f"write more than {bounds.low}"
        if value < bounds.low:
            return f"write {bounds.low} or more"
    if bounds.high is not None:
        if bounds.excludes_high and value >= bounds.high:
            return f"write less than {bounds.high}"
        if value > bounds.high:
            return f"write {bounds.high} or less"
    return None


def _unknown_value(parameter: Parameter, word: Argument, source: Pasted) -> Mistake | None:
    """Judges a value by its type alone, since its text is known only when the job runs."""
    name, kind, draw = parameter.name, source.value.type, source.value.parameter
    if draw is not None:
        return _drawn_value(parameter, draw)
    if kind == "boolean" and parameter.type is ValueType.PYTHON_BOOL:
        return _read_as_true(parameter, word.written, "even False")
    wants_a_number = parameter.type in (ValueType.INTEGER, ValueType.FLOAT)
    if (kind == "path" and parameter.type in _WANTED) or (kind == "boolean" and wants_a_number):
        message = f"{_takes(parameter)}, and {as_written(word)} is a {kind}"
        fix = "pass another input, or change the type in the script"
        return mistake("argument-type", name, word.written, message, fix)
    if kind == "path" and parameter.choices and parameter.type is not ValueType.CUSTOM:
        message = f"{name} takes only its choices ({cited(parameter.line)}), and gets a path"
        return mistake("argument-choice", name, word.written, message, "pass another input")
    return None


def _drawn_value(parameter: Parameter, draw: Draw) -> Mistake | None:
    """Judges the values that a sweep draws from a distribution.

    Azure ML does not document whether a `q` type with a whole `q` gives `32` or `32.0`, so that
    passes.
    """
    name, place = parameter.name, Written(draw.at("type"))
    is_continuous = draw.type in _CONTINUOUS
    has_fractional_step = (draw.q or 0) % 1 != 0
    if parameter.type is ValueType.INTEGER and (is_continuous or has_fractional_step):
        message = f"{_takes(parameter)}, and {draw.type} draws fractions"
        fix = "use `choice` or `randint`, or have the script take a float"
        return mistake("argument-type", name, place, message, fix).doubted(not is_continuous)
    if is_continuous and parameter.choices and parameter.type is not ValueType.CUSTOM:
        message = f"{name} takes only its choices ({cited(parameter.line)}), not any fraction"
        return mistake("argument-choice", name, place, message, "use `choice`")
    ends: list[float] = []
    if draw.type == "randint" and draw.upper and parameter.type in _WANTED:
        ends = [0, draw.upper - 1]
    elif draw.type == "uniform" and parameter.bounds and draw.min_value is not None:
        # The bounds themselves are never drawn.
        margin = ((draw.max_value or 0) - draw.min_value) / 1000
        ends = [draw.min_value + margin, (draw.max_value or 0) - margin]
    for end in ends:
        if _outside_choices(parameter, end) or _outside_bounds(parameter.bounds, end):
            message = f"some trials draw about {end:.3g}, which {name} does not take"
            fix = f"draw only what {cited(parameter.line)} allows"
            return mistake("argument-choice", name, place, message, fix).doubted()
    return None
