"""Builds a cluster's description from a file, from keywords, or from both."""

from os import PathLike
from pathlib import Path
from typing import Any

from ringlab.config.spec import KEYS, ClusterSpec
from ringlab.config.values import SpecError


def describe(file: str | PathLike[str] | ClusterSpec | None, keys: dict[str, Any]) -> ClusterSpec:
    """Builds a spec from a cluster.yaml, from its keys as keywords, or from both. The keywords win."""
    if isinstance(file, ClusterSpec):
        if others := keys.keys() - {"port"}:
            raise SpecError("cannot change a description that is already built", (min(others),))
        return file
    if file is None and keys.keys() <= set(KEYS):
        return ClusterSpec.build(**keys)
    from ringlab.config.cluster_file import load, spec_of  # PyYAML is slow to import.

    return spec_of(keys) if file is None else load(Path(file), **keys)
