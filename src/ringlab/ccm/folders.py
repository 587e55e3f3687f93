"""Where clusters are kept, and what is stored there.

A real ccm's clusters are safe for two reasons. Its own folder is refused. In any other folder, only the files
named here are read, and only a cluster that has one of them is changed or deleted.
"""

import os
import re
from pathlib import Path
from typing import Any, TypeAlias

import msgspec
import msgspec.yaml

from ringlab.ccm.errors import ArgumentError, LoadError
from ringlab.cluster.processes.folder.files import write_json, write_private

FolderPath: TypeAlias = str | os.PathLike[str]
Interface: TypeAlias = tuple[str, int]

_RECORD = "ringlab-ccm.json"
_NODE_RECORD = "node.conf"
_CURRENT = "CURRENT.ringlab"


class NodeRecord(msgspec.Struct):
    """A node's description. It is stored with ccm's file name and keys, since some suites edit that file."""

    name: str
    auto_bootstrap: bool
    interfaces: dict[str, Interface | None]
    jmx_port: str | int
    remote_debug_port: str | int
    initial_token: str | int | None
    data_center: str | None
    rack: str | None
    config_options: dict[str, Any]


class ClusterRecord(msgspec.Struct):
    """A cluster's description, as it is stored."""

    use_vnodes: bool
    options: dict[str, Any]
    nodes: list[str]
    seeds: list[str]


def get_default_path() -> str:
    """Returns the folder of the clusters, and makes it if need be."""
    folder = checked_folder(os.environ.get("CCM_CONFIG_DIR") or Path.home() / ".ringlab-ccm")
    folder.mkdir(parents=True, exist_ok=True)
    return str(folder)


def checked_folder(path: FolderPath) -> Path:
    if Path(path).resolve().is_relative_to((Path.home() / ".ccm").resolve()):
        raise ArgumentError(f"{path} belongs to the real ccm; choose another folder, or unset CCM_CONFIG_DIR")
    return Path(path).absolute()


def checked_name(name: str, kind: str) -> str:
    """A name becomes part of a path that is later deleted."""
    if not re.fullmatch(r"[A-Za-z0-9_-]{1,100}", name):
        raise ArgumentError(
            f"a {kind}'s name is up to 100 letters, digits, `_` and `-`, which {name!r} is not"
        )
    return name


def cluster_folder(path: FolderPath, name: str) -> Path:
    return checked_folder(checked_folder(path) / checked_name(name, "cluster"))


def is_cluster(folder: Path) -> bool:
    return (folder / _RECORD).is_file()


def cluster_names(path: FolderPath) -> list[str]:
    return sorted(record.parent.name for record in checked_folder(path).glob(f"*/{_RECORD}"))


def save_record(folder: Path, record: ClusterRecord) -> None:
    write_json(folder / _RECORD, record, ClusterRecord)


def load_record(folder: Path) -> ClusterRecord:
    """Raises FileNotFoundError if there is no such cluster, as ccm does."""
    if folder.exists() and not is_cluster(folder):
        raise LoadError(f"{folder} is not a cluster of ringlab's ccm, and is left untouched")
    try:
        return msgspec.json.decode((folder / _RECORD).read_bytes(), type=ClusterRecord)
    except msgspec.DecodeError as error:
        raise LoadError(f"{folder / _RECORD} is damaged: {error}") from None


def save_node_record(folder: Path, record: NodeRecord) -> None:
    path, content = folder / record.name / _NODE_RECORD, msgspec.yaml.encode(record)
    path.parent.mkdir(exist_ok=True)
    if not (path.exists() and path.read_bytes() == content):
        write_private(path, content)


def load_node_record(folder: Path, name: str) -> NodeRecord:
    path = folder / checked_name(name, "node") / _NODE_RECORD
    try:
        return msgspec.yaml.decode(path.read_bytes(), type=NodeRecord)
    except (msgspec.DecodeError, FileNotFoundError) as error:
        raise LoadError(f"{path} cannot be read: {error}") from None


def current_cluster_name(path: FolderPath) -> str | None:
    try:
        name = (checked_folder(path) / _CURRENT).read_text().strip()
    except FileNotFoundError:
        return None
    return name if name in cluster_names(path) else None


def switch_cluster(path: FolderPath, new_name: str) -> None:
    (checked_folder(path) / _CURRENT).write_text(f"{new_name}\n")


def forget_if_current(path: FolderPath, name: str) -> None:
    if current_cluster_name(path) == name:
        (checked_folder(path) / _CURRENT).unlink()
