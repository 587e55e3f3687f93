"""Writes and removes the files of a folder, so that a crash leaves none half-written."""

import os
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec

from ringlab.util.user_errors import ClusterError


def require_absent(*paths: Path) -> None:
    if path := next(filter(os.path.lexists, paths), None):
        raise ClusterError(f"{path} is in the way, and is not ringlab's")


def draft_of(path: Path) -> Path:
    return path.with_name(f"{path.name}.ringlab-draft")


def write_json(path: Path, value: object, type: Any) -> None:
    """Refuses a value that could not be read back as `type`, and leaves the file as it was."""
    try:
        content = msgspec.json.encode(value)
        msgspec.json.decode(content, type=type)
    except (msgspec.MsgspecError, TypeError, ValueError, OverflowError) as error:
        raise ClusterError(f"{path} is left as it was, since the change cannot be stored: {error}") from None
    write_private(path, msgspec.json.format(content))


def write_private(path: Path, content: bytes) -> None:
    """Replaces a file atomically, by one that only its owner can read."""
    draft = draft_of(path)
    draft.unlink(missing_ok=True)  # A file that is there already would keep its mode.
    with open(draft, "xb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())
    draft.replace(path)


def remove_if_empty(folder: Path) -> None:
    with suppress(OSError):
        folder.rmdir()
