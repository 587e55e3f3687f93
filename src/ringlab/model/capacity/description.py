"""The `capacity` of cluster.yaml."""

from dataclasses import dataclass, field, replace

from ringlab.model.capacity.costs import Costs
from ringlab.model.capacity.hardware import PRESETS, Hardware, Link
from ringlab.model.settings import Overrides
from ringlab.ring.ring import Member
from ringlab.util.text import counted


@dataclass(frozen=True)
class Capacity:
    """The model that limits a simulated cluster."""

    hardware: Hardware = field(default_factory=Hardware)
    node_hardware: dict[str, Overrides] = field(default_factory=dict, hash=False)  # By target.
    between_racks: Link = field(default_factory=Link)
    between_datacenters: Link = field(default_factory=Link)
    # The pairs of datacenters that have a link of their own. Each is there under both of its orders.
    datacenter_links: dict[str, dict[str, Link]] = field(default_factory=dict, hash=False)
    scale: int = 1  # Each simulated request, and each row of data, stands for this many.
    costs: Costs = field(default_factory=Costs)

    def hardware_of(self, member: Member) -> Hardware:
        """Where several targets include the node, the narrowest wins."""
        hardware = self.hardware
        for target in member.targets:
            if target in self.node_hardware:
                hardware = replace(hardware, **self.node_hardware[target])
        return hardware

    def link(self, source: Member, target: Member) -> Link | None:
        """Returns None for two nodes of one rack."""
        if source.datacenter != target.datacenter:
            own = self.datacenter_links.get(source.datacenter, {})
            return own.get(target.datacenter, self.between_datacenters)
        return None if source.rack == target.rack else self.between_racks

    def __str__(self) -> str:
        """Names the model, for the reports whose figures come from it."""
        preset = next((name for name, each in PRESETS.items() if each == self.hardware), None)
        parts = [f"hardware {preset}" if preset else f"hardware of {counted(self.hardware.cores, 'core')}"]
        if self.node_hardware:
            parts[0] += f" except on {', '.join(self.node_hardware)}"
        parts.append(f"costs {self.costs.source}")
        if self.scale > 1:
            parts.append(f"each request and partition standing for {self.scale:,}")
        return "; ".join(parts)
