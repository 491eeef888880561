"""Blob storage for which no credential is given."""

from collections.abc import Callable, Iterator
from typing import TypeVar

from amlio.datasets.errors import MissingFile
from amlio.datasets.stores.base import Bytes, Listed, Store
from amlio.diagnostics import AmlioError

_Result = TypeVar("_Result")


class PublicFirst(Store):
    """Reads without a sign-in until that fails, so that public data needs none."""

    def __init__(self, public: Store, signed: Store) -> None:
        self.label = signed.label
        self._public, self._signed = public, signed
        self._is_public = self._is_private = False  # Until a read has shown which.

    def read(self, name: str, start: int = 0, length: int | None = None) -> Bytes:
        return self._reading(lambda store: store.read(name, start, length))

    def stat(self, name: str) -> Listed:
        return self._reading(lambda store: store.stat(name))

    def stream(self, name: str) -> Iterator[Bytes]:
        return self._reading(lambda store: store.stream(name))

    def files(self, folder: str = "") -> Iterator[Listed]:
        return iter(self._reading(lambda store: list(store.files(folder))))

    def write(self, name: str, data: Bytes) -> None:
        self._signed.write(name, data)

    def create(self, name: str, data: Bytes) -> bool:
        return self._signed.create(name, data)

    def delete(self, name: str) -> None:
        self._signed.delete(name)

    def _reading(self, action: Callable[[Store], _Result]) -> _Result:
        """Runs the action anonymously, and signs in only if that fails.

        A private container tells a stranger "not found", so that is a failure too until the
        container is known to be public.
        """
        if not self._is_private:
            try:
                result = action(self._public)
            except AmlioError as error:
                if self._is_public and isinstance(error, MissingFile):
                    raise
            else:
                self._is_public = True
                return result
        result = action(self._signed)
        self._is_private = True
        return result
