"""The cluster that a scenario asks for."""

from dataclasses import dataclass
from functools import cached_property

from ringlab.cluster.targets import members_named
from ringlab.config.spec import ClusterSpec

# Unless a scenario says otherwise, a missed write stays missed, and a coordinator asks itself first.
SETTINGS = {
    "hinted_handoff_enabled": False,
    "dynamic_snitch": False,
    "tombstone_warn_threshold": 10,
    "tombstone_failure_threshold": 30,
}
_LAYOUT = ("nodes", "datacenters", "num_tokens", "tokens")


@dataclass(frozen=True)
class Setup:
    layout: dict
    settings: dict
    node_settings: dict
    cassandra_settings: dict
    jvm_properties: dict

    @classmethod
    def of(cls, *, node_settings=None, cassandra_settings=None, jvm_properties=None, **keys):
        """`keys` are cluster.yaml's keys of the layout, and settings. ringlab ignores the two before them."""
        layout = {key: keys.pop(key) for key in _LAYOUT if key in keys}
        return cls(
            layout, SETTINGS | keys, node_settings or {}, cassandra_settings or {}, jvm_properties or {}
        )

    @property
    def keys(self):
        """The arguments of a `Simulation` or a `Cluster`."""
        for_nodes = {"node_settings": self.node_settings} if self.node_settings else {}
        return self.layout | {"settings": self.settings} | for_nodes

    @cached_property
    def members(self):
        """Each node's name, place and tokens, as ringlab chooses them."""
        return ClusterSpec.build(**self.layout).members

    def settings_of(self, member):
        """`member` may be a node that is added later."""
        settings = dict(self.settings)
        for target, own in self.node_settings.items():
            if member.name in members_named([*self.members, member], target):
                settings |= own
        return settings
