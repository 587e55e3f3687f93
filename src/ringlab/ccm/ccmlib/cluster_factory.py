"""`ccmlib.cluster_factory`."""

from ringlab.ccm.cluster import CcmCluster


class ClusterFactory:
    """Opens a stored cluster."""

    load = CcmCluster.load
