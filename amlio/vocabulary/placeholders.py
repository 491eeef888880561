"""Text that another program would replace by a value, and that Azure ML leaves as it is."""

import re
from collections.abc import Iterator
from enum import Enum
from typing import NamedTuple

from amlio.vocabulary import expressions


class Filler(Enum):
    """What would fill a placeholder in, in the words of a message."""

    GITHUB = "a GitHub Actions workflow"
    AZURE_PIPELINES = "an Azure Pipelines file"
    ONLINE_ENDPOINT = "an online deployment"
    SHELL = "a shell"


class Placeholder(NamedTuple):
    span: tuple[int, int]
    name: str
    """What it asks for: `secrets.X` of `${{secrets.X}}`, and `X` of `${X:-default}`."""
    filler: Filler

    @property
    def is_from_a_secret_store(self) -> bool:
        return self.filler is Filler.ONLINE_ENDPOINT or _SECRETS.search(self.name) is not None


_SECRETS = re.compile(r"(?i)(?<![\w.])secrets? *[.\[]")
_FOREIGN_CONTEXTS = {
    Filler.ONLINE_ENDPOINT: re.compile(r"(?i)^(?:keyvault:|azureml://connections/)"),
    Filler.GITHUB: re.compile(
        r"(?i)(?<![\w.])(?:secrets?|env|vars|github|matrix|needs|steps|runner) *[.\[]"
    ),
    Filler.AZURE_PIPELINES: re.compile(r"(?i)(?<![\w.])(?:variables|parameters) *[.\[]"),
}

# `${NAME}` and `${NAME:-default}`. Hydra's `${model.lr}` and `${oc.env:NAME}` are the script's.
_BRACED = re.compile(r"(?<![\\$])\$\{(?P<name>(?:secrets\.)?[A-Za-z_]\w*)(?::?[-=?+][^{}]*)?\}")
# The other forms also occur by chance, in passwords and patterns, so they must stand apart.
_APART = r"(?<![^\s:/=,;@?_\"'-])"
_IN_PARENTHESES = re.compile(
    rf"{_APART}\$\((?!inputs\.|outputs\.)(?P<name>[A-Za-z_][\w.-]+)(?: [^()]*)?\)"
)
_BARE = re.compile(rf"{_APART}\$(?P<name>[A-Za-z_]\w*)(?![^\s:/,;@.\"'-])")
_IN_PERCENT_SIGNS = re.compile(rf"{_APART}%(?P<name>[A-Za-z_]\w*)%(?![^\s:/\\,;@.\"'-])")
_USUAL_VARIABLE = re.compile(
    r"[A-Z][A-Z0-9]*(?:_[A-Z0-9]+)+"
    r"|HOME|PATH|PWD|USER|HOSTNAME|PYTHONPATH|TMPDIR|TEMP|RANK|TOKEN|USERPROFILE|APPDATA"
)
# Azure ML's first SDK had some of these filled in on the node, and today's runtime may do so too.
_SET_BY_AZURE = ("AZUREML_", "AZURE_ML_", "AZ_BATCH")


def foreign_expressions(text: str) -> Iterator[Placeholder]:
    """Each `${{...}}` in the text that belongs to another service, such as `${{secrets.X}}`."""
    for reference in expressions.references(text):
        body = text[reference.start : reference.end].removeprefix("${{").removesuffix("}}").strip()
        for filler, context in _FOREIGN_CONTEXTS.items():
            if context.search(body):
                yield Placeholder(reference.span, body, filler)
                break


def variable_placeholders(text: str, own_name: str = "") -> list[Placeholder]:
    """Each `${X}`, `$(X)`, `$X` and `%X%` in the text, in order.

    The last two count only if X looks like a variable's name, or is `own_name`: the name of the
    variable whose value the text is.
    """
    matches = [*_BRACED.finditer(text), *_IN_PARENTHESES.finditer(text)]
    for match in (*_BARE.finditer(text), *_IN_PERCENT_SIGNS.finditer(text)):
        if match["name"] == own_name or _USUAL_VARIABLE.fullmatch(match["name"]):
            matches.append(match)
    return [
        Placeholder(match.span(), match["name"], Filler.SHELL)
        for match in sorted(matches, key=lambda each: each.start())
        if not match["name"].startswith(_SET_BY_AZURE)
    ]
