"""What the dataset commands share: finding the dataset, and choosing its version and samples."""

import functools
import hashlib
import os
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

import click

from amlio.backends.local.records import read_record, write_record
from amlio.cli.base import Command
from amlio.cli.options import format_option, place_options
from amlio.cli.render import echo, print_error, print_json
from amlio.diagnostics import AmlioError, UsageError, count, printable, shown
from amlio.diagnostics.extras import require_extra
from amlio.diagnostics.reporter import Reporter
from amlio.system.home import amlio_home
from amlio.vocabulary import locations

if TYPE_CHECKING:
    from amlio.backends.choosing import BackendChoice
    from amlio.datasets import Dataset, View
    from amlio.datasets.stores import Store

_Function = Callable[..., Any]

dataset_argument = click.argument("ds", metavar="DS")
at_option = click.option("--at", metavar="VERSION", help="Use this branch, tag or commit.")
message_option = click.option("-m", "--message", metavar="TEXT", help="The commit's message.")
prefer_option = click.option(
    "--prefer", type=click.Choice(["ours", "theirs"]), help="In a conflict, take this side."
)
keep_corrupt_option = click.option(
    "--keep-corrupt", is_flag=True, help="Keep corrupt media apart from the samples, and go on."
)
classes_option = click.option(
    "--classes",
    metavar="NAMES",
    help="Number the labels like this: cat,dog, a file with a name on each line, or a dataset.",
)
column_option = click.option(
    "--column",
    "columns",
    multiple=True,
    metavar="NAME=TYPE",
    callback=lambda _, __, values: dict(map(split_pair, values)),
    help="Give a column's type, such as photo=image. May be repeated.",
)


def split_pair(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not name or not equals:
        raise click.BadParameter(f"{shown(text)} has no = between a name and a value")
    return name, value


def dataset_command(name: str) -> Callable[[_Function], click.Command]:
    """Makes a `dataset` command of a function.

    The function's first argument is a Session, and what it returns is its JSON document.
    """

    def decorate(function: _Function) -> click.Command:
        @functools.wraps(function, updated=())
        def run(chosen: "BackendChoice", output_format: str, **arguments: Any) -> None:
            require_extra("datasets")
            session = Session(chosen, output_format == "json")
            document = function(session, **arguments)
            if session.wants_json and document is not None:
                print_json(document)
            if session.failure:
                print_error(session.failure)
                raise click.exceptions.Exit(1)

        command = place_options(format_option()(run))
        command.__click_params__ += cast(Any, function).__click_params__
        # Among these commands, --query takes SQL.
        return click.command(name, cls=Command, az_output=False)(command)

    return decorate


def selection_options(function: _Function) -> _Function:
    query = click.option("--query", metavar="SQL", help="Take the samples that this query gives.")
    view = click.option("--view", metavar="NAME", help="Take the samples of this saved view.")
    return at_option(query(view(function)))


class Session:
    """One run of a dataset command: it finds datasets and prints for people."""

    def __init__(self, chosen: "BackendChoice", wants_json: bool) -> None:
        self._chosen, self.wants_json = chosen, wants_json
        self.failure: AmlioError | None = None
        """Reported after the document, with exit status 1."""

    def say(self, *lines: str) -> None:
        """Prints the lines, unless the command is to print JSON."""
        if not self.wants_json:
            echo("\n".join(printable(line) for text in lines for line in text.split("\n")))

    def store(self, location: str) -> Any:
        """Opens the store at a location. The Python interface takes it in place of one."""
        from amlio.datasets.stores import open_store

        if not isinstance(locations.parse(location), locations.Datastore):
            return open_store(location)
        from amlio.backends.places import open_place
        from amlio.datasets.stores.azure import blob_store
        from amlio.storage.trees import LocalTree

        tree = open_place(location, self._chosen, writing=True).tree
        if isinstance(tree, LocalTree):
            return open_store(tree.root)
        from amlio.storage.blob_requests import RenewedSas

        # A store goes to other processes too, where nothing could renew it.
        if isinstance(tree.credential, RenewedSas):
            return blob_store(tree.blob, tree.credential.token(), {})
        return blob_store(tree.blob, tree.credential, {})

    def classes(self, given: str | None) -> Any:
        """The value of --classes. A URL is opened, as Python cannot look up a datastore."""
        return self.store(given) if given and "://" in given else given

    def open(self, location: str, at: str | None = None) -> "Dataset":
        """Opens the dataset at `at`, or else at the version that is checked out."""
        from amlio import datasets

        store = self.store(location)
        if at:
            return datasets.open(store, at)
        checked_out = self.checked_out(store)
        if checked_out:
            Reporter().note(f"at {checked_out}; `amlio dataset checkout DS main` goes back")
        return datasets.open(store, checked_out or "main")

    def select(self, location: str, at: str | None, query: str | None, view: str | None) -> "View":
        if at and view:
            raise UsageError(
                "a saved view has its own commit, so it cannot go with --at", "pass one of them"
            )
        dataset = self.open(location, at)
        chosen = dataset.view(view) if view else dataset
        return chosen.query(query) if query else chosen

    def report_new(self, dataset: "Dataset") -> dict[str, Any]:
        """Prints a new dataset's summary, and returns its JSON document."""
        label = dataset.lineage["dataset"]
        self.check_out(label, None)
        self.say(f"{label}: {count(len(dataset), 'sample')}, with {', '.join(dataset.columns)}")
        return {"dataset": label, "commit": dataset.head, "samples": len(dataset)}

    def checked_out(self, store: "Store") -> str | None:
        """The version that `checkout` chose for this dataset, or None for `main`."""
        file = _checkout_file(store.label)
        if not file.exists():
            return None
        record = read_record(file, lambda record: isinstance(record["at"], str))
        return str(record["at"])

    def check_out(self, label: str, version: str | None) -> None:
        """Records the chosen version.

        The choice is this user's, so it is kept in amlio's home folder and not in the dataset,
        which jobs read.
        """
        if version in (None, "main"):
            _checkout_file(label).unlink(missing_ok=True)
        else:
            write_record(_checkout_file(label), {"dataset": label, "at": version})


def _checkout_file(label: str) -> Path:
    digest = hashlib.sha256(os.fsencode(label)).hexdigest()[:16]
    return amlio_home() / "checkouts" / f"{digest}.json"
