"""Carries a node's events to a listener through a file, so that they survive when the node is killed."""

import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO, Final

from msgspec import json

from ringlab.host.events import Event, HintsDelivered, MarkedDown, MarkedUp, SavedEvent, listener_to
from ringlab.host.host import Host
from ringlab.rpc.admin_pb2 import Nothing, Recording

# A long-lived listener, such as the web page, records only the events that have a trace number or are a
# `NewsEvent`.
LIVE: Final = "live"
NewsEvent = MarkedUp | MarkedDown | HintsDelivered
LIVE_FILE_BYTES: Final = 4 << 20


class EventWriter:
    """Appends a node's events to its file, one line of JSON for each."""

    def __init__(self, host: Host, path: Path) -> None:
        self._host = host
        self._path = path
        self._file: BinaryIO | None = None

    def follow(self, recording: str) -> None:
        """Records the events that `recording` names, as `ClusterManifest.recording` describes."""
        self._open(bool(recording))
        listener = self._write_live if recording == LIVE else listener_to(self._write, recording == "all")
        self._host.listeners = [listener] if recording else []

    async def set_recording(self, request: Recording) -> Nothing:
        """Answers the admin call. The next event is recorded in the new way."""
        self.follow(request.events)
        return Nothing()

    def _open(self, wanted: bool) -> None:
        """Always reopens the file, since a listener may have deleted it while this node was paused."""
        if self._file is not None:
            self._file.close()
        self._file = self._path.open("ab", buffering=0) if wanted else None

    def _write(self, event: Event) -> None:
        if self._file is not None:
            self._file.write(json.encode(SavedEvent.of(event)) + b"\n")

    def _write_live(self, event: Event) -> None:
        """Replaces a full file by a new one, so that a listener that stalls or dies cannot fill the disk."""
        if self._file is not None and (event.trace or isinstance(event, NewsEvent)):
            if self._file.tell() >= LIVE_FILE_BYTES:
                self._path.unlink(missing_ok=True)
                self._open(True)
            self._write(event)


class EventTail:
    """Reads the files as they grow. A reader that falls more than a whole file behind misses events."""

    def __init__(self, paths: Callable[[], list[Path]]) -> None:
        self._paths = paths
        self._files: dict[Path, BinaryIO] = {}

    def read(self) -> list[Event]:
        """Returns the events written since the last call, in order of time."""
        events = (event for path in self._paths() for event in self._read(path))
        return sorted(events, key=lambda event: event.time_us)

    def close(self) -> None:
        while self._files:
            self._files.popitem()[1].close()

    def _read(self, path: Path) -> Iterator[Event]:
        if file := self._files.get(path):
            # This is tested before the read, so that no line written just before the replacement is missed.
            replaced = os.fstat(file.fileno()).st_nlink == 0
            yield from _whole_lines(file)
            if not replaced:
                return
            self._files.pop(path).close()
        with suppress(FileNotFoundError):
            self._files[path] = path.open("rb")
            yield from _whole_lines(self._files[path])


def last_events(path: Path, size: int) -> list[Event]:
    """The events in the last `size` bytes of a file, or none if the file has gone."""
    with suppress(FileNotFoundError), path.open("rb") as file:
        if file.seek(max(0, path.stat().st_size - size)):
            file.readline()  # The first line has probably lost its start.
        return _whole_lines(file)
    return []


def _whole_lines(file: BinaryIO) -> list[Event]:
    """A line that is still being written is left for the next time."""
    lines, _, rest = file.read().rpartition(b"\n")
    file.seek(-len(rest), os.SEEK_CUR)
    return [saved.restore() for saved in json.Decoder(SavedEvent).decode_lines(lines)]
