"""Clusters, as users hold them.

A `ClusterSpec` says what is wanted. `Cluster` runs it as processes and `Simulation` in virtual time; what the
two have in common, named as the commands are, is in `controls`.
"""

import os
from pathlib import Path


def home() -> Path:
    """The folder of the command line's cluster."""
    return Path(os.environ.get("RINGLAB_DIR") or ".ringlab").absolute()
