"""Values that the shell acts on, since Azure ML pastes them into the command as they are.

This needs no parser. A value that is meant as shell code, such as `$HOME/data`, is left alone.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from amlio import shell
from amlio.checks.arguments.mistakes import Mistake, is_a_default, mistake
from amlio.diagnostics import shown
from amlio.scripts.rendering import Pasted, Rendering
from amlio.scripts.words import Written
from amlio.shell import Quoting
from amlio.spec import CommandJob, Input
from amlio.vocabulary.expressions import expression

_LONGEST_READ = 10_000
_QUOTED_OR_ESCAPED = r"""\\.|'[^']*'|"(?:[^"\\]|\\.)*"|\$\([^()]*\)|\$\(\([^()]*\)\)|\$\{[^{}]*\}"""
_JOINING_COMMANDS = r"(?:^|\s)(?:&&|\|\||[|;]|[12&]?>>?|2>&1)(?=\s|$)|;(?=\s|$)"
_RUNNING_TEXT = ("eval", "ssh", "[[", "for", "case")


class _Context(NamedTuple):
    """Where a reference stands in the command."""

    quoting: Quoting
    follows_a_flag: bool
    is_assigned: bool
    """It is the value of a variable."""
    follows_a_key: bool
    """It comes after the `=` of a word such as `--title=` or `run.title=`."""
    starts_its_word: bool
    is_whole_word: bool
    is_last: bool
    """Of its simple command."""


def pasting_mistakes(job: CommandJob, rendering: Rendering) -> Iterator[Mistake]:
    for pasted in rendering.pasted:
        text, spot = pasted.value.text, pasted.value.spot
        if pasted.value.type == "path":
            yield from _file_name_with_spaces(job, pasted)
        if text is None or spot is None or (text and shell.is_plain(text)):
            continue
        context = _context_of(job, pasted) if len(text) < _LONGEST_READ else None
        if text.strip():
            effect = context and _shell_effect(job, text, context)
            if context and effect:
                yield unquoted_mistake(pasted, effect, context.quoting)
        elif context and (flag := _flag_left_bare(rendering, pasted, context)):
            yield empty_mistake(pasted, f"{flag} is left with no value")
        elif not text and _is_given_by_a_step(job, pasted):
            yield empty_mistake(pasted, "Azure ML may refuse the pipeline")


def _file_name_with_spaces(job: CommandJob, pasted: Pasted) -> Iterator[Mistake]:
    """Finds an unquoted `uri_file` with a space in its name, which it keeps on the node."""
    port = job.port(pasted.reference)
    if not isinstance(port, Input) or port.type != "uri_file" or len(port.sources) != 1:
        return
    name = port.sources[0].text.partition("?")[0].rpartition("/")[2]
    context = _context_of(job, pasted) if " " in name.strip() and "${{" not in name else None
    if context and context.quoting is Quoting.BARE and not context.is_assigned:
        target, place = pasted.reference.target, Written(job.at("command"), pasted.reference.span)
        message = f"the shell splits this path at the space in {shown(name)}"
        fix = f'write "{expression(*target)}", with the double quotes'
        yield mistake("unquoted-value", target, place, message, fix)._replace(
            garbled_reference=target
        )


def is_no_value(job: CommandJob, pasted: Pasted) -> bool:
    """Whether the value is the `default: ""` of an optional input, which counts as not given.

    Microsoft's own components use such a default to have the input's block dropped.
    """
    if pasted.value.text != "" or job.step is None or not is_a_default(job, pasted):
        return False
    return bool(job.step.declared_inputs[pasted.reference.name].optional)


def unquoted_mistake(pasted: Pasted, effect: str, quoting: Quoting = Quoting.BARE) -> Mistake:
    """The mistake for a value that needs quotes. `effect` says what the shell does to it."""
    assert pasted.value.spot and pasted.value.text is not None
    text, target = pasted.value.text, pasted.reference.target
    reference = expression(*target)
    if "\n" in text and "\n" not in text.rstrip():
        fix = "remove the line break at its end, as `>-` or `|-` does"
    elif not re.search(r'["$`\\]', text):
        fix = f'write "{reference}" in the command, with the double quotes'
    elif "'" not in text and quoting is not Quoting.SINGLE:
        fix = f"write '{reference}' in the command, with the single quotes"
    else:
        fix = f'write "{reference}" in the command, and \\ before each ", $ and ` in the value'
    message = (
        f"{shown(pasted.reference.name)} is pasted into the command as it is, so the shell {effect}"
    )
    found = mistake("unquoted-value", target, Written(pasted.value.spot), message, fix)
    return found._replace(garbled_reference=target)


def empty_mistake(pasted: Pasted, outcome: str) -> Mistake:
    assert pasted.value.spot
    target = pasted.reference.target
    message = f"{shown(pasted.reference.name)} is empty, so {outcome}"
    fix = "give it a value; or make it optional, put its flag in $[[...]], and leave it out"
    found = mistake("empty-value", target, Written(pasted.value.spot), message, fix)
    return found._replace(garbled_reference=target)


def _flag_left_bare(rendering: Rendering, pasted: Pasted, context: _Context) -> str | None:
    """The flag that an empty value leaves without a value, if it has the input's name.

    Without a parser, only the name shows that the flag is not a switch before an empty list.
    """
    if not (context.follows_a_flag and context.is_whole_word and context.quoting is Quoting.BARE):
        return None
    flag = rendering.text[: pasted.start].rstrip("\\ \n").split()[-1]
    is_its_own = flag.lstrip("-").replace("-", "_").lower() == pasted.reference.name.lower()
    return flag if is_its_own else None


def _is_given_by_a_step(job: CommandJob, pasted: Pasted) -> bool:
    is_in_a_pipeline = job.step is not None and job.step.parent is not None
    return is_in_a_pipeline and pasted.value.parameter is None and not is_a_default(job, pasted)


def _context_of(job: CommandJob, pasted: Pasted) -> _Context | None:
    """Where a reference stands, or None if its value is shell code or is not split into words."""
    index, start = job.command_references.index(pasted.reference), pasted.reference.start
    if job.script.unclosed is not None or index >= len(job.script.places):
        return None
    *outer, quoting = job.script.places[index]
    if quoting not in (Quoting.BARE, Quoting.DOUBLE, Quoting.SINGLE):
        return None
    for words in job.script.commands:
        for place, word in enumerate(words):
            if word.start <= start < word.end:
                # Within `bash -c "..."`, the inner shell's words are the ones that count.
                if outer:
                    return _inner_context(job, word, start, quoting)
                return _context_in(words, place, start - word.start, quoting, job.command)
    return None


def _inner_context(job: CommandJob, word: shell.Word, at: int, quoting: Quoting) -> _Context | None:
    holes_before = sum(word.start <= each.start < at for each in job.command_references)
    holes = [found.start() for found in re.finditer(shell.HOLE, word.value)]
    if holes_before >= len(holes):
        return None
    hole = holes[holes_before]
    for words in shell.scan(word.value).commands:
        for place, inner in enumerate(words):
            if inner.start <= hole < inner.end:
                return _context_in(words, place, hole - inner.start, quoting, word.value)
    return None


def _context_in(
    words: list[shell.Word], place: int, offset: int, quoting: Quoting, text: str
) -> _Context | None:
    word, program = words[place], shell.program_words(words)
    before = text[word.start : word.start + offset].rstrip("\"'")
    is_assigned = re.match(r"[A-Za-z_]\w*=", before) is not None and (
        word not in program or program[0].value == "export"
    )
    is_the_program = bool(program) and program[0] is word and quoting is Quoting.BARE
    is_substitution = "$(" in before or "`" in before
    if is_the_program or is_substitution or (program and program[0].value in _RUNNING_TEXT):
        return None
    is_after_a_flag = place > 0 and re.fullmatch(r"--?[A-Za-z][\w.-]*", words[place - 1].value)
    is_joined_to_a_flag = re.fullmatch(r"-[\w.-]+=", before) is not None
    return _Context(
        quoting,
        follows_a_flag=bool(is_after_a_flag and not before) or is_joined_to_a_flag,
        is_assigned=is_assigned,
        follows_a_key=before.endswith("=") and bool(program) and program[0].value != "echo",
        starts_its_word=offset == 0,
        is_whole_word=word.value.rstrip(shell.FILLER) == shell.HOLE,
        is_last=place == len(words) - 1,
    )


def _shell_effect(job: CommandJob, text: str, context: _Context) -> str | None:
    """What the shell does to the value, if that cannot be meant."""
    if re.fullmatch(r"""(["'])[\w./:,=+-]*\1""", text):
        return None  # Quotes around a plain word do no harm, even within other quotes.
    if context.quoting is Quoting.SINGLE:
        is_escaped = "'" not in text.replace("'\\''", "").replace("'\"'\"'", "")
        return None if is_escaped else "takes its apostrophe for the end of the quotes"
    if context.quoting is Quoting.DOUBLE:
        unescaped = re.sub(r"\\.", "", text)
        if '"' in unescaped and "$(" not in unescaped:
            return "removes its double quotes"
        return _unintended_expansion(job, unescaped)
    return _effect_when_unquoted(job, text, context)


def _effect_when_unquoted(job: CommandJob, text: str, context: _Context) -> str | None:
    if shell.scan(text).unclosed is not None:
        return "finds a quote that is never closed"
    is_structured = text.lstrip().startswith(("{", "["))
    unescaped = re.sub(r"\\.", "", text)
    if is_structured and ('"' in unescaped or ("'" in unescaped and context.follows_a_flag)):
        return "removes the quotes within it"

    bare = re.sub(_QUOTED_OR_ESCAPED, "_", text, flags=re.S)
    if "$(" in bare:  # One substitution within another is surely shell code.
        return None
    is_more_command = text.lstrip().startswith("--") or not (
        context.follows_a_flag or context.is_assigned
    )
    if is_more_command and context.starts_its_word and context.is_last:
        bare = re.sub(_JOINING_COMMANDS, " ", bare)
    if operator := re.search(r"[;&|<>()]", bare):
        return f"acts on its {shown(operator[0])}"
    if re.search(r"\s#", bare) or (context.starts_its_word and bare.startswith("#")):
        return "takes its '#' for the start of a comment"
    if "\n" in (bare.rstrip() if context.is_last else bare):
        return "ends the command at its line break"
    if context.is_assigned and len(bare.split()) > 1:
        return "sets the variable to its first word only"
    second_word = "".join(bare.split()[1:2])
    if context.follows_a_key and second_word[:1].isalnum() and "=" not in second_word:
        return f"splits it into {len(bare.split())} words"
    outside_single_quotes = re.sub(r"'[^']*'", "", text)
    outside_all_quotes = re.sub(r'\\\\|"[^"]*"', "", outside_single_quotes)
    if re.search(r"\\[A-Za-z0-9]", outside_all_quotes):
        return "removes its backslash"
    return _unintended_expansion(job, re.sub(r"\\.", "", outside_single_quotes))


def _unintended_expansion(job: CommandJob, text: str) -> str | None:
    """The effect of a `$` that is probably meant as text, or None.

    A variable in capitals, or one that the job sets, is assumed to be meant as a variable.
    """
    for found in re.finditer(r"\$(\$|\d|[a-z]\w*)", text):
        name = found[1]
        is_set = name in job.variables or re.search(rf"\b{re.escape(name)}(=| in )", job.command)
        if not is_set:
            return "takes its '$' for the start of a variable"
    return None
