"""Ways to open a stored folder without changing it."""

import shutil
from pathlib import Path

import ringlab
from ringlab.cluster.processes.folder.cluster import ClusterFolder
from ringlab.storage.files.header import FORMAT_VERSION

FOLDERS = sorted(Path(__file__).parent.glob("format-*"))
CURRENT = Path(__file__).parent / f"format-{FORMAT_VERSION}"


def copy(folder, parent):
    """Git keeps no file modes, so this restores the one that matters."""
    copied = shutil.copytree(folder, parent / "cluster")
    (copied / "cluster.json").chmod(0o600)
    return copied


def files_in(folder):
    return {
        str(path.relative_to(folder)): path.read_bytes()
        for path in sorted(folder.rglob("*"))
        if path.is_file()
    }


def simulated(**disks):
    """The current folder's cluster, stopped, with these files in place of a node's own."""
    cluster = ringlab.Simulation(ClusterFolder(CURRENT).load().spec)
    cluster.down(wipe=True)
    for node in cluster.nodes:
        cluster.backend.wipe(node, identity=True)
        for name, content in (disks.get(node) or files_in(CURRENT / node / "data")).items():
            disk_of(cluster, node).append(name, content)
    return cluster


def disk_of(cluster, node):
    return cluster.backend.machines[node].disk
