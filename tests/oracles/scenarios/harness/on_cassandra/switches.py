"""The services that nodetool switches on a running node."""

from tests.oracles.scenarios.harness.on_cassandra.outages import Outages


class Switches(Outages):
    def disable(self, what, *targets, **scope):
        self._switch("disable", what, targets, **scope)
        return [self._inject("switch", lambda: self._switch("enable", what, targets, **scope))]

    def enable(self, what, *targets, **scope):
        self._switch("enable", what, targets, **scope)
        if what == "handoff":
            self._spoil()  # Its settings may have said otherwise.

    def _switch(self, verb, what, targets, datacenter=None, tables=None):
        command = [f"{verb}hintsfordc", datacenter] if datacenter else [f"{verb}{what}"]
        if what == "autocompaction":
            command += (tables or "ks").split(".")
        nodes = self._nodetool_on(targets or None, *command)
        if what == "binary":
            self.disconnect(*nodes)
        if what == "gossip" and verb == "enable":
            self._await_serving(nodes)
