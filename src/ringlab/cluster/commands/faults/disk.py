"""The command that slows, fills, corrupts or wipes disks."""

from ringlab.cluster.asking import ask, require_awake
from ringlab.cluster.backend import Backend
from ringlab.cluster.commands.base import NodeCommand
from ringlab.cluster.commands.draws import Draw, one_target
from ringlab.cluster.commands.effects import Effect
from ringlab.cluster.commands.faults.healing import ActiveFault, inject
from ringlab.cluster.commands.machines import lose_disk
from ringlab.cluster.commands.parameters import DURATION, Syntax, flag, option
from ringlab.cluster.targets import text_of
from ringlab.config.section import text
from ringlab.config.values import KeyPath, as_boolean
from ringlab.host.faults.kinds import DiskFault
from ringlab.model.topology.inventory import JoinOptions
from ringlab.model.topology.membership import OWNING
from ringlab.rpc import admin_calls as calls
from ringlab.rpc import admin_pb2 as admin
from ringlab.util.quantities import Duration, seconds
from ringlab.util.user_errors import UsageError


def _flag_or_table(value: object, key: KeyPath) -> bool | str:
    is_flag = str(value).lower() in ("true", "false", "yes", "no")
    return as_boolean(value, key) if is_flag else text(value, key)


def _options_after_loss(backend: Backend, node: str) -> JoinOptions:
    """A node that has not joined yet starts as it was told to, since its options are not on its disk."""
    if backend.membership.status(node) in OWNING:
        return JoinOptions()
    return backend.inventory.newcomers.get(node, JoinOptions())


class DiskCommand(NodeCommand[ActiveFault | None]):
    """Slow, fill, corrupt or wipe disks."""

    name = "disk"
    examples = ("disk n3 --slow 200ms", "disk n3 --corrupt --table shop.orders")
    leaves = "standing"
    draws = {
        "slow_disk": Draw(one_target, slow=["20ms", "500ms", "3s"]),
        "full_disk": Draw(one_target, full=True),
        "corrupt": Draw(one_target, corrupt=True),
        "wipe": Draw(one_target, wipe=True),
    }

    slow: Duration = option(DURATION, "Add this to every sync.", 0, effect=Effect.STALLS_DISK)
    full: bool = flag("Fail every write to the disk.", Effect.STALLS_DISK | Effect.FILLS_DISK)
    corrupt: bool | str = option(
        Syntax(None, _flag_or_table, bool),
        "Flush, then flip a byte in one block of data.",
        False,
        effect=Effect.CORRUPTS,
    )
    wipe: bool = flag("Delete the data but not the node's identity, restarting it if it runs.", Effect.WIPES)
    lose: bool = flag(
        "Kill the node, and delete its identity too.", Effect.WIPES | Effect.STOPS | Effect.CRASHES
    )

    def run(self, backend: Backend) -> ActiveFault | None:
        nodes = tuple(self.struck_nodes(backend))
        fault = DiskFault(nodes, seconds(self.slow), self.full)
        stands = fault != DiskFault(nodes)
        if not (stands or self.corrupt or self.wipe or self.lose):
            raise UsageError("say what happens to the disk: slow, full, corrupt, wipe or lose")
        if self.corrupt and (self.wipe or self.lose):
            raise UsageError("a wiped disk has nothing to corrupt; choose one")
        if self.lose and all(node in nodes or not backend.view(node).entries for node in backend.nodes):
            raise UsageError("no node would be left that knows the ring; wipe the disks instead")
        if self.corrupt:
            require_awake(backend, nodes)
            tables = admin.Tables(name="" if self.corrupt is True else text_of(self.corrupt))
            for node in nodes:
                ask(backend, node, calls.CORRUPT, tables)
        if self.wipe or self.lose:
            running: list[str] = []
            # Killing takes time, in which another command may start one of the nodes.
            while alive := list(filter(backend.has_process, nodes)):
                running += [node for node in alive if node not in running]
                backend.kill(alive)
            for node in nodes:
                if self.lose:
                    lose_disk(backend, node, _options_after_loss(backend, node))
                else:
                    backend.wipe(node)
            backend.start([] if self.lose else running)
        return inject(backend, fault) if stands else None

    def describe(self, result: ActiveFault | None) -> str:
        lines = [result.announcement] if result else []
        if self.lose:
            lines.insert(0, "Lost. A node with no identity cannot start: run `ringlab replace`.")
        elif self.corrupt or self.wipe:
            done = "Wiped" if self.wipe else "Corrupted a block"
            lines.insert(0, f"{done}. `ringlab repair` restores what other replicas hold.")
        return "\n".join(lines)
