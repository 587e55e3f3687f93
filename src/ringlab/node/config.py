"""What a node is told when it starts."""

from msgspec import Struct

from ringlab.model.endpoint import Endpoint
from ringlab.model.membership import Membership
from ringlab.model.settings import Settings


class NodeConfig(Struct, frozen=True):
    """The node's identity, the members of its cluster, and its settings."""

    cluster_name: str
    local: Endpoint
    membership: Membership
    settings: Settings
    strict: bool
    # True if all the nodes start together with no data. They then assume that the others are up.
    founding: bool = False
