"""What the commands need from a cluster, whether its nodes are local processes, deployed or simulated."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import AbstractContextManager

from ringlab.cluster.processes.lifecycle import nodes_to_start
from ringlab.config.spec import ClusterSpec
from ringlab.host.events import Event
from ringlab.host.faults.kinds import Faults
from ringlab.model.endpoint import Endpoint
from ringlab.model.settings import Overrides, Settings
from ringlab.model.switches import Switched
from ringlab.model.topology.inventory import Inventory
from ringlab.model.topology.membership import Membership, combined
from ringlab.ring.ring import Member
from ringlab.rpc import admin_pb2 as admin
from ringlab.rpc.admin_calls import AdminCall, Reply, Request

OnProgress = Callable[[admin.Progress], None]


class Backend(ABC):
    """Controls the nodes, stores the cluster's state, and carries admin calls to the nodes.

    Every command is written once, on top of this. The methods take node names, and check no arguments.
    """

    # Node control.

    def up(self, nodes: list[str]) -> None:
        """Starts these nodes, or by default all, apart from the newcomers, which must take turns."""
        newcomers = self.inventory.newcomers
        named = nodes_to_start([endpoint.member for endpoint in self.inventory.endpoints], nodes)
        self.start([node for node in named if node not in newcomers and not self.is_running(node)])

    @abstractmethod
    def down(self, wipe: bool) -> None: ...

    @abstractmethod
    def start(self, nodes: list[str]) -> None:
        """Returns once the members of the ring serve, and any new node has begun to join."""

    @abstractmethod
    def stop(self, nodes: list[str]) -> None: ...

    @abstractmethod
    def kill(self, nodes: list[str], power_loss: bool = False) -> None: ...

    @abstractmethod
    def pause(self, nodes: list[str]) -> None: ...

    @abstractmethod
    def resume(self, nodes: list[str]) -> None: ...

    @abstractmethod
    def wipe(self, node: str, identity: bool = False) -> None:
        """Deletes the data of a node that is not running. With `identity`, its stored ring goes too."""

    @abstractmethod
    def discard(self, node: str) -> None:
        """Deletes all that is left of a node that has left the ring and is not running."""

    @abstractmethod
    def is_running(self, node: str) -> bool:
        """A paused node counts as running."""

    def is_starting(self, node: str) -> bool:
        """Whether its process has begun, but does not run a node yet. Only a simulation's takes that long."""
        return False

    def has_process(self, node: str) -> bool:
        return self.is_running(node) or self.is_starting(node)

    @abstractmethod
    def is_paused(self, node: str) -> bool: ...

    def is_awake(self, node: str) -> bool:
        """A node is awake if it is running and not paused, so that it can answer."""
        return self.is_running(node) and not self.is_paused(node)

    def awake(self) -> list[str]:
        return list(filter(self.is_awake, self.nodes))

    def pid(self, node: str) -> int | None:
        """The node's process id, if it is a process on this machine."""
        return None

    def require_reachable(self, endpoints: list[Endpoint]) -> None:
        """Raises ClusterError if a client on this machine could not reach these nodes. Most clients can."""
        return

    # Stored state.

    @property
    @abstractmethod
    def spec(self) -> ClusterSpec:
        """The cluster as it was described. Nodes may have joined or left since."""

    @property
    @abstractmethod
    def inventory(self) -> Inventory: ...

    @abstractmethod
    def change_inventory(self, change: Callable[[Inventory], Inventory]) -> Inventory:
        """Stores the changed inventory, for later commands and for nodes that start later."""

    @property
    def endpoints(self) -> dict[str, Endpoint]:
        return dict(self.inventory.by_name)

    @property
    def nodes(self) -> list[str]:
        return list(self.inventory.by_name)

    @property
    def default_node(self) -> str:
        """The node that a tool means by `localhost`."""
        return self.nodes[0]

    @abstractmethod
    def settings_of(self, member: Member) -> Settings: ...

    @property
    def has_roles(self) -> bool:
        return any(self.settings_of(each.member).has_roles for each in self.endpoints.values())

    @property
    def longest_write_timeout(self) -> float:
        return max(self.settings_of(each.member).write_request_timeout for each in self.endpoints.values())

    @abstractmethod
    def store_settings(self, node: str, overrides: Overrides) -> None:
        """Stores the settings that were given to a node that is about to be added."""

    @abstractmethod
    def new_endpoint(self, member: Member) -> Endpoint:
        """Chooses the address and the ports of a node that is about to join."""

    @abstractmethod
    def view(self, node: str) -> Membership:
        """The ring as this node has stored it, whether it runs or not. It is empty if there is none."""

    @property
    def membership(self) -> Membership:
        """The ring as the nodes will see it once they have all heard from each other."""
        views = combined((node, self.view(node)) for node in self.nodes)
        return views if views.entries else self.inventory.founding_ring

    @property
    @abstractmethod
    def faults(self) -> Faults: ...

    @abstractmethod
    def change_faults(self, change: Callable[[Faults], Faults]) -> Faults:
        """Stores the changed faults for nodes that start later, and applies them to those that run."""

    @abstractmethod
    def match_counts(self, node: str) -> dict[str, int]:
        """How many of the node's messages have matched each link fault that has `skip` or `next`."""

    @abstractmethod
    def switched(self, node: str) -> Switched:
        """What has been switched on a running node. It takes no time, and works on a paused node too."""

    @abstractmethod
    def log(self, node: str) -> list[str]: ...

    def schema_file(self, node: str) -> bytes | None:
        """The schema file of a node that is not awake: empty if it has none, and None if out of reach."""
        return None

    # Admin calls, events and time.

    @abstractmethod
    def call(
        self,
        node: str,
        call: AdminCall[Request, Reply],
        request: Request,
        timeout: float | None,
        report: OnProgress | None,
    ) -> Reply:
        """Raises the node's RequestError, or ConnectionError if the node does not answer."""

    @abstractmethod
    def events(self, gossip: bool) -> AbstractContextManager[list[Event]]:
        """Collects the events that the nodes report during the block."""

    @abstractmethod
    def sleep(self, duration_s: float) -> None: ...

    @abstractmethod
    def now_us(self) -> int:
        """The true time, which clock faults do not change."""
