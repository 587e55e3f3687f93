"""A cluster that stands in for Cassandra, and the variables by which a program in any language finds it."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ringlab.cluster.real.tools import TOOLS, on_path, write_tools
from ringlab.config.cluster_file import load, spec_of
from ringlab.config.spec import ClusterSpec
from ringlab.config.yaml_file import YamlFile

if TYPE_CHECKING:
    from ringlab.cluster.real.base import RealCluster


def stand_in(file: Path | None, keys: Mapping[str, Any]) -> ClusterSpec:
    """Describes a cluster that is strict by default, so that what passes on it passes on Cassandra."""
    if file is None:
        return spec_of({"strict": True, **keys})
    written = YamlFile(file).value
    default = {} if isinstance(written, Mapping) and "strict" in written else {"strict": True}
    return load(file, **{**default, **keys})


def variables(cluster: "RealCluster", inherited: Mapping[str, str] | None = None) -> dict[str, str]:
    """Returns `inherited` with this cluster's variables set, and those of any other cluster removed.

    The PATH begins with a folder in which `nodetool` and `cqlsh` are aimed at this cluster.
    """
    credentials, tls = cluster.credentials, cluster.tls
    own = {
        "RINGLAB_CONTACT_POINTS": ",".join(cluster.contact_points),
        "RINGLAB_PORT": str(cluster.port),
        "RINGLAB_DATACENTER": cluster.backend.inventory.endpoints[0].member.datacenter,
        "RINGLAB_USERNAME": credentials.username if credentials else None,
        "RINGLAB_PASSWORD": credentials.password if credentials else None,
        "RINGLAB_CA_FILE": str(tls.ca.absolute()) if tls else None,
        "RINGLAB_DIR": str(cluster.folder.path),
    }
    with cluster.folder.locked():
        tools = write_tools(cluster.folder.tools, TOOLS, cluster.folder.path)
    own["PATH"] = on_path(tools, (os.environ if inherited is None else inherited).get("PATH", os.defpath))
    return {name: value for name, value in {**(inherited or {}), **own}.items() if value is not None}
