"""Files that hold a secret or a password."""

import re
import secrets
from pathlib import Path

from ringlab.cluster.processes.folder.files import write_private
from ringlab.util.user_errors import UsageError

# Docker mounts secrets here, owned by root and readable by the whole container. Their mode is not checked,
# since older engines cannot give them another owner.
CONTAINER_SECRETS = Path("/run/secrets")
_LONGEST = 256


def create(path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    write_private(path, f"{secrets.token_hex(16)}\n".encode())


def read(path: Path, shortest: int = 16) -> str:
    if not path.is_file():
        raise UsageError(f"there is no file {path}")
    if path.stat().st_mode & 0o077 and path.parent != CONTAINER_SECRETS:
        raise UsageError(f"{path} must be readable by its owner alone: chmod 600 {path}")
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        text = file.read(4 * _LONGEST).strip()
    if not re.fullmatch(rf"[!-~]{{{shortest},{_LONGEST}}}", text):  # The secret must fit in a gRPC header.
        raise UsageError(f"{path} must hold one word of {shortest} to {_LONGEST} ASCII characters")
    return text
