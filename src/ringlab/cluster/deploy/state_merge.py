"""Merges the keepers' copies of the manifest. For each shared field, the latest change wins."""

import time
from typing import Any

from msgspec.structs import replace

from ringlab.cluster.processes.folder.manifest import ClusterManifest


def changed(manifest: ClusterManifest, **fields: Any) -> ClusterManifest:
    """Changes fields, and stamps each with the time.

    Each field has its own stamp, so a fault set on one side of a partition undoes no password on the other.
    """
    now_us = time.time_ns() // 1_000
    stamps = {name: max(now_us, manifest.stamps.get(name, 0) + 1) for name in fields}
    return replace(manifest, stamps=manifest.stamps | stamps, **fields)


def merged(own: ClusterManifest, other: ClusterManifest) -> ClusterManifest:
    """Takes from `other` the fields whose stamps are newer, if it belongs to the same cluster."""
    if other.cluster_id != own.cluster_id:
        return own
    # Format 2 also stamped the ring, which is now the nodes' own business.
    stamps = {name: stamp for name, stamp in other.stamps.items() if name != "membership"}
    newer = {name: stamp for name, stamp in stamps.items() if stamp > own.stamps.get(name, 0)}
    return replace(own, stamps=own.stamps | newer, **{name: getattr(other, name) for name in newer})
