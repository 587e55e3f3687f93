"""What a node is told when it starts."""

from msgspec import Struct

from ringlab.model.endpoint import Endpoint
from ringlab.model.membership import Membership
from ringlab.model.settings import Settings


class NodeConfig(Struct, frozen=True):
    cluster_name: str
    local: Endpoint
    membership: Membership
    settings: Settings
    strict: bool
    # All the nodes are starting together, with no data. They take each other to be up, unasked.
    founding: bool = False
