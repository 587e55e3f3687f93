"""What a node is told when it starts."""

from msgspec import Struct

from ringlab.model.endpoint import Endpoint
from ringlab.model.settings import Settings
from ringlab.model.topology.inventory import Inventory


class NodeConfig(Struct, frozen=True):
    """The node's identity, the machines of its cluster, and its settings."""

    cluster_name: str
    local: Endpoint
    inventory: Inventory
    settings: Settings
    strict: bool
    # True if the founders start together with no data. They then assume that the others are up.
    founding: bool = False
    # Whether the default superuser may log in with the well-known password that it is created with.
    allows_default_password: bool = False
    bcrypt_cost: int = 10  # Hashing a password takes twice as long with each step.
