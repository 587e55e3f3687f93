"""`ccmlib.cluster`."""

from ringlab.ccm.cluster import CcmCluster as Cluster
from ringlab.ccm.errors import NodeError
from ringlab.ccm.node import CcmNode as Node

__all__ = ["Cluster", "Node", "NodeError"]
