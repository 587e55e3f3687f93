"""The services that can be switched off while the node runs. Nothing is stored, so a restart resets them."""

from collections.abc import Callable

from ringlab.model.errors import ServerError
from ringlab.model.schema.tables import Schema, Table
from ringlab.model.switches import Switch, Switched
from ringlab.model.topology.inventory import JoinOptions
from ringlab.model.topology.membership import Status
from ringlab.node.hints.service import Hints
from ringlab.node.services import Services


class Switches:
    """Carries out `enable` and `disable`, and knows what they have changed."""

    def __init__(self, services: Services, hints: Hints) -> None:
        self._services = services
        self._hints = hints
        self.binary = True  # Whether the node takes clients.
        self.drain_mode = ""  # DRAINING, and then DRAINED.
        # The node's owner holds the client port, and sets this to open or close it. It may raise OSError.
        self.on_binary: Callable[[bool], None] = lambda _: None
        self.on_change: Callable[[], None] = lambda: None  # It is called when `switched` may have changed.
        services.store.failures.on_failure = self._on_failure

    @property
    def switched(self) -> Switched:
        services, hints = self._services, self._hints
        if self.drain_mode:
            return Switched((), services.store.failures.failure or "is drained")
        settings, switches = services.config.settings, []
        if hints.enabled != settings.hinted_handoff_enabled:
            switches.append(Switch("handoff", hints.enabled))
        for name in sorted(hints.disabled_datacenters ^ set(settings.hinted_handoff_disabled_datacenters)):
            switches.append(Switch("handoff", name not in hints.disabled_datacenters, name))
        if not services.gossiper.enabled:
            switches.append(Switch("gossip", False))
        if not self.binary:
            switches.append(Switch("binary", False))
        for table_id, on in services.store.upkeep.switched_autocompaction().items():
            table = services.schema.current.replicated_tables[table_id]
            switches.append(Switch("autocompaction", on, table.cql_name))
        return Switched(tuple(switches), services.store.failures.failure)

    def on_schema_change(self, before: Schema, after: Schema) -> None:
        """A table whose compaction is switched may have been dropped or renamed."""
        if after.diff_from(before).removed:
            self.on_change()

    def set_handoff(self, on: bool, datacenter: str) -> None:
        """Decides whether new hints are stored. Those that are stored already are delivered either way."""
        if not datacenter:
            self._hints.enabled = on
        elif on:
            self._hints.disabled_datacenters.discard(datacenter)
        else:
            self._hints.disabled_datacenters.add(datacenter)
        self.on_change()

    async def set_gossip(self, on: bool) -> None:
        gossiper = self._services.gossiper
        self._refuse_if_drained("gossip", on)
        if gossiper.enabled and not on and not self._may_stop_gossip():
            own = self._services.topology.own
            raise ServerError(f"{own.name} is {own.status}, and only a normal node may disable gossip")
        if on != gossiper.enabled:
            await (gossiper.enable() if on else gossiper.disable())
            self.on_change()

    def _may_stop_gossip(self) -> bool:
        """As in Cassandra, a node that was started outside the ring may always do so."""
        name, services = self._services.host.name, self._services
        options = services.config.inventory.newcomers.get(name, JoinOptions())
        return services.topology.membership.status(name) is Status.NORMAL or not options.join_ring

    def set_binary(self, on: bool) -> None:
        """As in Cassandra, the peers are not told, so they send their clients no event."""
        self._refuse_if_drained("native transport", on)
        if on != self.binary:
            try:
                self.on_binary(on)
            except OSError as error:
                raise ServerError(f"{self._services.host.name} cannot listen for clients: {error}") from None
            self.binary = on
            self.on_change()

    def set_autocompaction(self, on: bool, tables: list[Table]) -> None:
        self._refuse_if_drained("auto compaction", on)
        self._services.store.upkeep.set_autocompaction([table.id for table in tables], on)
        self.on_change()

    async def drain(self) -> None:
        """Stops serving clients and peers until the node restarts, and flushes. Raises STORAGE_ERRORS."""
        services = self._services
        if self.drain_mode == "DRAINED":
            return
        if not (self.drain_mode or self._may_stop_gossip()):
            own = services.topology.own
            raise ServerError(f"{own.name} is {own.status}, and only a normal node may be drained")
        services.host.log.info("DRAINING: starting drain process")
        self.drain_mode = "DRAINING"
        self.on_change()
        self.set_binary(False)
        await self.set_gossip(False)
        await services.messenger.await_replies(services.config.settings.write_request_timeout)
        services.messenger.is_shut_down = True
        self._hints.are_buffered = False
        await self._hints.sync()
        await services.store.drain()
        self.drain_mode = "DRAINED"
        services.host.log.info("DRAINED")

    def _refuse_if_drained(self, service: str, on: bool) -> None:
        if on and self.drain_mode:
            state = "was drained" if self.drain_mode == "DRAINED" else "is draining"
            raise ServerError(f"Unable to start {service} because the node {state}.")

    def _on_failure(self, stops_transports: bool) -> None:
        """The node lives on, and still answers its peers and operators."""
        if stops_transports:
            self.set_binary(False)
            if self._services.gossiper.enabled and self._may_stop_gossip():
                self._services.host.spawn(self.set_gossip(False))
        self.on_change()
