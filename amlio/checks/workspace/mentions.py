"""Finds each place where a file names something of a workspace."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from amlio.spec import CommandJob, Input
from amlio.spec.assets import DataAsset, Environment
from amlio.spec.bindings import paths_as_text
from amlio.spec.graph import Step
from amlio.spec.local_paths import AUTOML_DATA, resolve_local
from amlio.spec.placement import Placement, compute_named
from amlio.spec.records import Record
from amlio.spec.spots import Spot
from amlio.spec.steps import Node
from amlio.vocabulary import locations
from amlio.vocabulary.modes import EVAL_MODES
from amlio.vocabulary.patterns import split_pattern
from amlio.vocabulary.references import (
    COMPONENTS,
    DATA,
    DATASTORES,
    ENVIRONMENTS,
    MODELS,
    Name,
    asset_kind,
    parse_name,
)
from amlio.workspace.survey import Data, StoredPath, stored_path


class Mention(NamedTuple):
    """A place where a file names a compute, a datastore or an asset."""

    spot: Spot
    name: Name
    is_doubtful: bool = False
    """The job may work even if there is no such thing."""
    is_unused: bool = False
    """It is a pipeline's default compute, on which no step is known to run."""


class DataPath(NamedTuple):
    """One path of an input, or of an output."""

    spot: Spot
    data: Data
    type: str | None
    mode: str | None
    is_type_stated: bool = True
    is_type_fixed: bool = False
    """No other type would do here."""
    is_output: bool = False


def mentions_in(record: Record) -> Iterator[Mention]:
    """What a record names in its own keys, apart from its paths and the records within it."""
    if isinstance(record, Environment):
        yield from _named(record.spot, ENVIRONMENTS)
    if isinstance(record, Environment | DataAsset):
        yield from _named(record.at("datastore"), DATASTORES, has_prefix=False)
    if isinstance(record, DataAsset):
        yield from _named(record.at("path"), DATASTORES)
    if not isinstance(record, Node):
        return
    yield from _named(record.at("component"), COMPONENTS)
    yield from _named(record.at("trial"), COMPONENTS)
    yield from _named(record.at("settings", "default_datastore"), DATASTORES)
    for port in record.inputs.values():
        if any(isinstance(source.location, locations.Local) for source in port.sources):
            spot = Spot(record.file, port.route).at("datastore")
            yield from _named(spot, DATASTORES, has_prefix=False)
    yield from compute_mentions(record.at("compute"), record.at("settings", "default_compute"))


def compute_mentions(*spots: Spot) -> Iterator[Mention]:
    for spot in spots:
        if isinstance(spot.value, str) and (name := compute_named(spot.value)):
            yield Mention(spot, name)


def mention_of(path: DataPath) -> Mention | None:
    """The asset or the datastore that a path needs."""
    if isinstance(path.data, Path):
        return None
    name = path.data.datastore if isinstance(path.data, StoredPath) else path.data
    # In this mode the script gets the URI as it stands, and may never open it.
    is_unread = path.mode == "direct" and isinstance(path.data, StoredPath)
    return Mention(path.spot, name, is_doubtful=is_unread)


def _named(spot: Spot, kind: str, *, has_prefix: bool = True) -> Iterator[Mention]:
    text = spot.value
    if isinstance(text, str) and (text.startswith("azureml:") or not has_prefix):
        name = parse_name(text, kind)
        if name and name.kind == kind and not _lacks_a_version(name):
            yield Mention(spot, name)


def _lacks_a_version(name: Name) -> bool:
    """Whether it is a workspace's environment with no version, which an offline rule reports."""
    is_own = name.kind == ENVIRONMENTS and not (name.registry or name.is_curated_short_form)
    return is_own and not (name.version or name.label)


def paths_of(node: Node) -> Iterator[DataPath]:
    for port in node.inputs.values():
        yield from paths_of_input(node, port)
    for output in node.outputs.values():
        if output.destination and (place := stored_path(output.destination.text)):
            spot = Spot(node.file, output.destination.route)
            yield DataPath(spot, place, output.type, output.mode, is_output=True)
    if not isinstance(node, CommandJob):
        for table in (node.at(key) for key in AUTOML_DATA):
            yield from _path_at(table.at("path"), table.mapping.get("type", "mltable"))


def paths_of_input(node: Node, port: Input) -> Iterator[DataPath]:
    is_stated, is_fixed = "type" in port.fields, port.mode in EVAL_MODES
    for source in port.sources:
        text = split_pattern(source.text)[0] if source.selects == "pattern" else source.text
        spot = Spot(node.file, source.route)
        if data := _data(spot, text, port.type):
            yield DataPath(spot, data, port.type, port.mode, is_stated, is_fixed)


def text_paths_of(step: Step) -> Iterator[DataPath]:
    """The paths that a step gives its component as plain text."""
    for name, data_type in paths_as_text(step).items():
        yield from _path_at(step.node.at("inputs", name), data_type)


def paths_used_at(placement: Placement) -> list[DataPath]:
    work = placement.work
    node = work.node if isinstance(work, Step) else work
    return list(paths_of(node)) if isinstance(node, Node) and not placement.has_other_data else []


def _path_at(spot: Spot, data_type: str) -> Iterator[DataPath]:
    if isinstance(spot.value, str) and (data := _data(spot, spot.value, data_type)):
        yield DataPath(spot, data, data_type, None, is_type_fixed=True)


def _data(spot: Spot, text: str, data_type: str | None) -> Data | None:
    location = locations.parse(text)
    if isinstance(location, locations.Local):
        return resolve_local(spot.file.document.base, location.path)
    if isinstance(location, locations.Datastore):
        return stored_path(text)
    # Without a type, as when that is bound, it is not known where an asset is looked for.
    if isinstance(location, locations.Asset | locations.Other) and data_type:
        name = parse_name(text, asset_kind(data_type))
        if name and name.kind in (DATA, MODELS) and (name.version or name.label):
            return name
    return None
