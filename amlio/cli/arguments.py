"""Two ways of writing arguments that `az` has and click lacks."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import click
from click.core import ParameterSource

FLAG_PARAMETER = "argument_by_flag"
"""The name of the option that may give a command's argument."""


class ArgumentOrFlag(click.Argument):
    """An argument that may also follow a flag, as in `-f job.yml`."""

    def handle_parse_result(
        self, ctx: click.Context, opts: Mapping[str, Any], args: list[str]
    ) -> tuple[Any, list[str]]:
        assert self.name is not None
        flagged = opts.get(FLAG_PARAMETER)
        if not isinstance(flagged, list):
            return super().handle_parse_result(ctx, opts, args)
        values = [*flagged, *_as_list(opts.get(self.name))]
        if self.nargs == 1 and len(values) > 1 and not ctx.resilient_parsing:
            listed = " and ".join(map(repr, values))
            raise click.UsageError(f"more than one {self.human_readable_name}: {listed}", ctx)
        value = values[0] if self.nargs == 1 else tuple(values)
        return super().handle_parse_result(ctx, {**opts, self.name: value}, args)


def _as_list(parsed: object) -> list[str]:
    """The values that click found for an argument. How it marks none depends on its version."""
    if isinstance(parsed, str):
        return [parsed]
    return list(parsed) if isinstance(parsed, tuple) else []


def argument_or_flag(
    name: str, flags: Sequence[str], *, flag_metavar: str, help: str, **settings: Any
) -> Callable[[Callable[..., Any]], Any]:
    """Declares a required argument and the flag that may give it. The function gets one value."""
    argument = click.argument(name, cls=ArgumentOrFlag, required=True, **settings)
    flag = click.option(
        *flags,
        FLAG_PARAMETER,
        multiple=True,  # Or click would keep the last of two, and say nothing.
        expose_value=False,
        type=settings.get("type"),
        shell_complete=settings.get("shell_complete"),
        metavar=flag_metavar,
        help=help,
    )
    return lambda function: argument(flag(function))


def is_argument_from_flag() -> bool:
    source = click.get_current_context().get_parameter_source(FLAG_PARAMETER)
    return source is ParameterSource.COMMANDLINE


def with_one_value_per_set(words: list[str], parameters: Sequence[click.Parameter]) -> list[str]:
    """Rewrites `--set a=1 b=2` as `--set a=1 --set b=2`.

    A job's path may have an equals sign too, as in `--set a=1 runs/lr=0.1/job.yml`. Such a word
    stays an argument, unless the job is named elsewhere on the line.
    """
    options = [each for each in parameters if isinstance(each, click.Option) and not each.is_flag]
    by_flag = {flag: option for option in options for flag in option.opts}
    if "--set" not in by_flag:
        return words
    line = _scan(words, by_flag)
    takes_many_paths = any(each.nargs == -1 for each in parameters)
    is_job_named = line.has_file_flag or (line.has_argument and not takes_many_paths)

    rewritten = list(words)
    for position in line.after_set:
        if is_job_named or not _is_path(words[position], may_be_folder=takes_many_paths):
            rewritten[position] = f"--set={words[position]}"
    return rewritten


@dataclass
class _Line:
    after_set: list[int] = field(default_factory=list)
    """The positions of the KEY=VALUE words that follow the first value of a --set."""
    has_argument: bool = False
    has_file_flag: bool = False


def _scan(words: list[str], by_flag: Mapping[str, click.Option]) -> _Line:
    """Sorts out a command line. `by_flag` has the options that take a value."""
    line = _Line()
    last_flag = None
    remaining = enumerate(words)
    for position, word in remaining:
        if word == "--":
            if next(remaining, None):
                line.has_argument = True
            break
        if word.startswith("-"):
            last_flag = word.partition("=")[0] if word.startswith("--") else word[:2]
            if last_flag in by_flag and by_flag[last_flag].name == FLAG_PARAMETER:
                line.has_file_flag = True
            if word in by_flag:
                next(remaining, None)  # Its value is the next word.
        elif last_flag == "--set" and "=" in word:
            line.after_set.append(position)
        else:
            last_flag = None
            line.has_argument = True
    return line


def _is_path(word: str, *, may_be_folder: bool) -> bool:
    """Whether a word with an equals sign is a path, and not KEY=VALUE."""
    key = word.partition("=")[0]
    if "/" in key or os.sep in key:
        return True
    return os.path.exists(word) and (may_be_folder or not os.path.isdir(word))
