"""A switch that joins the machines and this process, and can drop the packets between them."""

import subprocess
from collections.abc import Iterable
from math import ceil

from tests.oracles.referee.testbed.namespaces import Namespace, run


class Switch:
    """A bridge in a namespace. Its addresses are of the range kept for tests, and have no route out."""

    def __init__(self, number: int) -> None:
        self._prefix = f"198.18.{number}"
        self._uplink = f"ringlab{number}"
        self.client = self.address(254)
        self._namespace = Namespace()
        self._unplug()  # The kernel takes a moment to remove the link of a process that was killed.
        self._namespace.run("ip", "link", "add", "switch", "up", "type", "bridge")
        self._cable(self._uplink, "client")
        run("ip", "-batch", "-", stdin=_configuration(self._uplink, self.client))

    def address(self, number: int) -> str:
        return f"{self._prefix}.{number}"

    def plug(self, machine: Namespace, address: str) -> None:
        number = int(address.rpartition(".")[2])
        # A machine that takes over an address also takes its hardware address, which peers remember.
        self._cable(f"eth0 address 02:00:00:00:00:{number:02x} netns {machine.pid}", f"port{machine.pid}")
        machine.run("ip", "-batch", "-", stdin="link set lo up\n" + _configuration("eth0", address))

    def drop(self, losses: Iterable[tuple[str, str, float]]) -> None:
        """From now on, silently drops this share of the packets from each address to the other."""
        rules = "".join(
            f"ip saddr {source} ip daddr {target} numgen random mod 1000 <= {ceil(share * 1000) - 1} drop\n"
            for source, target, share in losses
        )
        table = f"table bridge faults {{ chain losses {{ type filter hook forward priority 0;\n{rules}}}\n}}"
        self._namespace.run("nft", "-f", "-", stdin=f"flush ruleset\n{table}\n")

    def close(self) -> None:
        self._unplug()
        self._namespace.close()

    def _cable(self, near_end: str, port: str) -> None:
        far_end = f"name {port} netns {self._namespace.pid}"
        run("ip", "-batch", "-", stdin=f"link add {near_end} type veth peer {far_end}\n")
        self._namespace.run("ip", "link", "set", port, "master", "switch", "up")

    def _unplug(self) -> None:
        subprocess.run(["ip", "link", "delete", self._uplink], capture_output=True)


def _configuration(device: str, address: str) -> str:
    return f"address add {address}/24 dev {device}\nlink set {device} up\n"
