"""A cluster's folder: what it is, and each node's data, log and process id."""

import fcntl
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import msgspec

from ringlab.cluster.errors import ClusterError
from ringlab.cluster.spec import ClusterSpec
from ringlab.model.endpoint import Endpoint

FORMAT_VERSION = 1


class _Versioned(msgspec.Struct, frozen=True):
    format_version: int


class Manifest(_Versioned, frozen=True):
    spec: ClusterSpec
    endpoints: tuple[Endpoint, ...]
    secret: str  # Shown with every gRPC call.


class NodeFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.data = path / "data"
        self.log = path / "node.log"
        self.pid_file = path / "pid"

    def pid(self) -> int | None:
        """A node holds a lock on this file for as long as it lives, so a stale id is never believed."""
        with suppress(FileNotFoundError, NotADirectoryError), self.pid_file.open() as file:
            try:
                fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
            except BlockingIOError:
                return int(file.read() or 0) or None
        return None

    def require_unused(self) -> None:
        """Or `wipe` would take someone else's files for the node's."""
        for path in (self.data, self.log, self.pid_file):
            if path.exists():
                raise ClusterError(f"{path} is in the way, and is not ringlab's")

    def wipe(self) -> None:
        with suppress(FileNotFoundError, NotADirectoryError):
            shutil.rmtree(self.data)
        for file in (self.log, self.pid_file):
            with suppress(FileNotFoundError, NotADirectoryError):
                file.unlink()
        _remove_if_empty(self.path)


class ClusterFolder:
    def __init__(self, path: Path) -> None:
        self.path = path.absolute()
        self._manifest = self.path / "cluster.json"

    @classmethod
    def default(cls) -> "ClusterFolder":
        return cls(Path(os.environ.get("RINGLAB_DIR") or ".ringlab"))

    def node(self, name: str) -> NodeFolder:
        return NodeFolder(self.path / name)

    def exists(self) -> bool:
        return self._manifest.exists()

    def load(self) -> Manifest:
        if not self.exists():
            raise ClusterError(f"there is no cluster in {self.path}; start one with `ringlab up`")
        data = self._manifest.read_bytes()
        try:
            if msgspec.json.decode(data, type=_Versioned).format_version > FORMAT_VERSION:
                raise ClusterError(f"{self.path} was written by a newer ringlab, and is left untouched")
            return msgspec.json.decode(data, type=Manifest)
        except msgspec.DecodeError as error:
            raise ClusterError(f"{self._manifest} is damaged: {error}") from None

    def save(self, manifest: Manifest) -> None:
        draft = self._manifest.with_suffix(".new")
        with open(draft, "wb", opener=lambda path, flags: os.open(path, flags, 0o600)) as file:
            file.write(msgspec.json.format(msgspec.json.encode(manifest)))
            file.flush()
            os.fsync(file.fileno())
        draft.replace(self._manifest)

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Commands that start or end processes take turns. None leaves an empty folder behind."""
        while True:
            self.path.mkdir(parents=True, exist_ok=True)
            descriptor = os.open(self.path, os.O_RDONLY)
            try:
                fcntl.flock(descriptor, fcntl.LOCK_EX)
                if self._is_open_as(descriptor):  # Or the last holder removed it.
                    try:
                        yield
                        return
                    finally:
                        _remove_if_empty(self.path)
            finally:
                os.close(descriptor)

    def wipe(self) -> None:
        """Only what ringlab made."""
        for endpoint in self.load().endpoints:
            self.node(endpoint.name).wipe()
        self._manifest.unlink()

    def _is_open_as(self, descriptor: int) -> bool:
        return self.path.exists() and os.path.samestat(self.path.stat(), os.fstat(descriptor))


def _remove_if_empty(folder: Path) -> None:
    with suppress(OSError):
        folder.rmdir()
