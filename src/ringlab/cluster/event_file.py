"""How a node process's events reach a listener: through a file, which outlives a killed node."""

from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

from msgspec import json

from ringlab.host.events import Event, listener_to
from ringlab.host.host import Host


class EventWriter:
    def __init__(self, host: Host, path: Path) -> None:
        self._host = host
        self._path = path
        self._file: BinaryIO | None = None

    def follow(self, recording: str) -> None:
        """`recording` is the manifest's."""
        if recording and self._file is None:
            self._file = self._path.open("ab", buffering=0)
        elif not recording and self._file is not None:
            self._file.close()
            self._file = None
        self._host.listeners = [listener_to(self._write, recording == "all")] if recording else []

    def _write(self, event: Event) -> None:
        if self._file is not None:
            self._file.write(json.encode(event) + b"\n")


def take_events(path: Path) -> list[Event]:
    """Empties the file."""
    with suppress(FileNotFoundError):
        whole_lines = path.read_bytes().rpartition(b"\n")[0]
        path.unlink()
        return json.Decoder(Event).decode_lines(whole_lines)
    return []
