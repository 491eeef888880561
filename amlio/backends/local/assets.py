"""Named, versioned data and models that local jobs have registered."""

from pathlib import Path
from typing import Any

from amlio.backends.local.records import is_time, now, portable, read_record, write_record
from amlio.diagnostics import AmlioError, did_you_mean, one_of, shown
from amlio.system.home import amlio_home
from amlio.vocabulary.locations import Asset
from amlio.vocabulary.modes import MODEL_TYPES
from amlio.vocabulary.references import MODELS


class Assets:
    """The registered data assets or the models, which have separate names as in a workspace."""

    def __init__(self, data_type: str | None) -> None:
        self._type = data_type
        self._kind = "model" if data_type in MODEL_TYPES else "data asset"
        self._folder = amlio_home() / "assets" / ("models" if data_type in MODEL_TYPES else "data")

    @classmethod
    def of(cls, kind: str) -> "Assets":
        """The assets of a kind, which is `data` or `models`."""
        return cls(MODEL_TYPES[0] if kind == MODELS else None)

    def names(self) -> list[str]:
        return [path.name for path in self._folder.glob("*")]

    def has(self, asset: Asset) -> bool:
        versions = self.versions(asset.name)
        if not versions or asset.label not in (None, "latest"):
            return False
        return asset.version is None or asset.version in versions

    def versions(self, name: str) -> list[str]:
        return sorted(path.stem for path in (self._folder / name).glob("*.json"))

    def find(self, asset: Asset) -> Path:
        """Where the version's data is."""
        return amlio_home() / str(read_asset(self.record_of(asset))["path"])

    def record_of(self, asset: Asset) -> Path:
        """The record file of a version. For `@latest`, that is the one registered last."""
        versions = self.versions(asset.name)
        if not versions:
            hint = (
                "register it with a local job whose output has this `name`, or --set a local path"
            )
            message = f"this machine has no {self._kind} named {shown(asset.name)}"
            raise AmlioError(message, did_you_mean(asset.name, self.names()) or hint)
        if not self.has(asset):
            message = (
                f"{shown(asset.name)} has no version {shown(asset.version or asset.label)} here"
            )
            raise AmlioError(message, f"use {one_of([*versions[-10:], '@latest'])}")
        chosen = versions if asset.version is None else [asset.version]
        files = (self._folder / asset.name / f"{version}.json" for version in chosen)
        return max(files, key=lambda file: read_asset(file)["created"])

    def register(self, name: str, version: str | None, path: Path, job: str) -> str:
        """Registers a version and returns it. Jobs that register at once get different versions."""
        while True:
            numbers = [int(each) for each in self.versions(name) if each.isdecimal()]
            chosen = version or str(max(numbers, default=0) + 1)
            fields = {"name": name, "version": chosen, "type": self._type, "job": job}
            try:
                record = fields | {"path": portable(path), "created": now()}
                write_record(self._folder / name / f"{chosen}.json", record, replace=False)
            except FileExistsError as error:
                if version:
                    raise self.version_taken(name, version) from error
            else:
                return chosen

    def version_taken(self, name: str, version: str) -> AmlioError:
        message = f"version {version} of the {self._kind} {shown(name)} already exists"
        return AmlioError(message, "choose another version, or leave it out to get the next")


def read_asset(file: Path) -> dict[str, Any]:
    return read_record(file, _is_sound)


def _is_sound(record: dict[str, Any]) -> bool:
    return isinstance(record["path"], str) and record["path"] != "" and is_time(record["created"])
