"""The only looks behind the public API. They take no virtual time, and work on a node that is down."""

import gc
from types import FunctionType, ModuleType

from google.protobuf.message import Message
from msgspec import Struct

from ringlab.storage.sstable import SSTable, SSTableState


def services_of(cluster, node):
    return getattr(getattr(cluster.backend.machines[node], "node", None), "services", None)


def schema(cluster, node):
    """What the node knows, or knew when it died. None if it has never started."""
    services = services_of(cluster, node)
    return services and services.schema.current


def schema_version(cluster, node):
    services = services_of(cluster, node)
    return services and services.gossiper.local.schema_version


def files(cluster, node):
    disk = cluster.backend.machines[node].disk
    return {name: disk.read(name) for name in disk.names()}


def delete_corrupt_sstables(cluster, node):
    disk = cluster.backend.machines[node].disk
    for name in disk.names():
        if name.endswith(".db"):
            sstable = SSTable.open(disk, name, lambda _: None, SSTableState())
            list(sstable.verify())
            if sstable.damaged_at:
                disk.delete(name)


def holder_in_memory(cluster, node, marker):
    """The types that lead from the node to some bytes with the marker in them, or None."""
    machine = cluster.backend.machines[node]
    outside = (
        cluster.loop,
        cluster.backend,
        cluster.backend.network,
        machine,
        machine.disk,
        machine.host.listeners,
    )
    seen = {id(each) for each in outside}
    queue = [(machine.node, None)]
    for entry in queue:
        held = entry[0]
        if marker in _bytes_of(held):
            return _path(entry)
        for each in _referents(held):
            if id(each) not in seen and not isinstance(each, type | ModuleType | str | int | float):
                seen.add(id(each))
                queue.append((each, entry))
    return None


def _bytes_of(held):
    if isinstance(held, Message):
        return held.SerializeToString()
    return held if isinstance(held, bytes | bytearray) else b""


def _referents(held):
    if isinstance(held, FunctionType):
        return held.__closure__ or ()
    if isinstance(held, Struct):
        return [getattr(held, name) for name in held.__struct_fields__]
    return gc.get_referents(held)


def _path(entry):
    held, parent = entry
    return f"{_path(parent)} > {type(held).__name__}" if parent else type(held).__name__
