"""Sends the updates of views from a base replica to its paired view replicas."""

from contextlib import suppress

from ringlab.model.cells import PartitionUpdate
from ringlab.model.codec import encode
from ringlab.model.consistency import Consistency
from ringlab.model.errors import InvalidRequest, RequestError
from ringlab.model.schema.tables import Table
from ringlab.model.topology.membership import Status
from ringlab.node.hints.service import Hints
from ringlab.node.membership.token_metadata import ReplicaNames
from ringlab.node.replica import STORAGE_ERRORS, awaitable_outcome, start_storing
from ringlab.node.routing.replica_plans import ReplicaPlan
from ringlab.node.routing.requirement import ReplicaRequirement
from ringlab.node.services import Services
from ringlab.node.writes.batchlog import Batchlog
from ringlab.node.writes.mutations import Mutation, mutations_of
from ringlab.node.writes.response_handler import WriteResponseHandler
from ringlab.ring.replication import NetworkTopologyStrategy
from ringlab.ring.token import token_of
from ringlab.storage.errors import StorageError
from ringlab.storage.store.writes import Countdown, Done

# A node with any other status is joining or moving, so its pairings are about to change.
_SETTLED = (Status.NORMAL, Status.LEAVING, Status.REMOVING, Status.LEFT)
_REPLAYED_IN_A_BATCH = 1_000


class ViewReplication:
    """Does what Cassandra's `StorageProxy.mutateMV` does."""

    def __init__(self, services: Services, hints: Hints, batchlog: Batchlog) -> None:
        self._services = services
        self._hints = hints
        self._batchlog = batchlog

    async def start(self) -> None:
        """Logs the updates that the commit log's replay has made, since the ring may have changed."""
        services = self._services
        if replayed := [*map(encode, services.store.connect_views(self.send))]:
            try:
                for start in range(0, len(replayed), _REPLAYED_IN_A_BATCH):
                    await self._batchlog.store_own(replayed[start : start + _REPLAYED_IN_A_BATCH])
                await self._batchlog.sync()
                await services.store.flush_if_dirty(services.schema.current.views)
            except STORAGE_ERRORS as error:
                services.host.log.error("The next start will update the views again: %s", error)

    def send(self, base: Table, key: bytes, updates: list[PartitionUpdate], done: Done) -> None:
        """This is the store's `ViewSender`. As in Cassandra, it fails if a paired replica is down."""
        services = self._services
        try:
            mutations = mutations_of(services, updates)
        except InvalidRequest as error:
            raise StorageError(f"a view cannot be updated: {error.message}") from None
        remote: list[tuple[Mutation, ReplicaPlan]] = []
        unpaired: list[Mutation] = []  # The batchlog will send these to every replica of the view.
        each_done = Countdown(len(mutations), done)
        for mutation in mutations:
            replicas = self._targets(base, key, mutation[0].partition.key)
            if not replicas:
                unpaired.append(mutation)
            elif replicas == (services.host.name,):
                start_storing(services, [part.encoded for part in mutation], each_done)
            else:
                remote.append((mutation, self._plan(mutation[0].table, replicas)))
        if remote or unpaired:
            services.host.spawn(self._log_and_send(remote, unpaired, each_done))

    async def deliver(self, base: Table, key: bytes, updates: list[PartitionUpdate]) -> None:
        """Does what `send` does, and waits for it. Raises STORAGE_ERRORS."""
        sent, done = awaitable_outcome(self._services)
        self.send(base, key, updates, done)
        if error := await sent:
            raise error

    async def sync(self) -> None:
        """Makes durable what this node has stored or logged for views. Raises OSError."""
        await self._batchlog.sync()
        await self._services.store.sync()

    def _targets(self, base: Table, base_key: bytes, view_key: bytes) -> ReplicaNames:
        """Returns the paired replica and then the view's pending ones, or nothing if none is paired."""
        topology = self._services.topology
        if topology.membership.status(name := self._services.host.name) not in _SETTLED:
            return ()
        placement, token = self._services.replica_plans.placement(base), token_of(view_key)
        replicas = placement.replicas(token_of(base_key)), placement.replicas(token)
        if name not in replicas[1] and isinstance(placement.strategy, NetworkTopologyStrategy):
            here = topology.local.member.datacenter
            base_replicas, view_replicas = (
                tuple(each for each in names if topology.member(each).datacenter == here)
                for names in replicas
            )
            replicas = base_replicas, view_replicas
        paired = paired_replica(name, *replicas)
        return (paired, *topology.pending(placement.strategy, token)) if paired else ()

    def _plan(self, view: Table, replicas: ReplicaNames) -> ReplicaPlan:
        """All the replicas must be up. The first to acknowledge is enough to remove the batch."""
        services = self._services
        if down := [name for name in replicas if not services.gossiper.is_up(name)]:
            raise StorageError(f"the view {view.cql_name} cannot be updated, because {down[0]} is down")
        strategy = services.replica_plans.placement(view).strategy
        requirement = ReplicaRequirement(Consistency.ONE, strategy, services.topology)
        return ReplicaPlan(requirement, replicas, list(replicas), writable=True, remote=[])

    async def _log_and_send(
        self, remote: list[tuple[Mutation, ReplicaPlan]], unpaired: list[Mutation], each_done: Done
    ) -> None:
        services, failure = self._services, None
        logged = [*unpaired, *(mutation for mutation, _ in remote)]
        try:
            batch_id = await self._batchlog.store_own([part.encoded for each in logged for part in each])
        except OSError as error:
            failure = error
        else:
            writes = [
                WriteResponseHandler(services, self._hints, plan, mutation, "BATCH", trace=0)
                for mutation, plan in remote
            ]
            for write in writes:
                write.send_or_hint(services.config.settings.write_request_timeout)
            if not unpaired:
                services.host.spawn(self._remove_when_acknowledged(batch_id, writes))
        for _ in logged:
            each_done(failure)

    async def _remove_when_acknowledged(self, batch_id: bytes, writes: list[WriteResponseHandler]) -> None:
        with suppress(RequestError):  # The batch then stays, and is replayed to every replica of the view.
            for write in writes:
                await write.wait()
            self._batchlog.remove(batch_id)


def paired_replica(name: str, base_replicas: ReplicaNames, view_replicas: ReplicaNames) -> str | None:
    """Returns the replica of a view's key that this replica of the base's key updates.

    A node that replicates both keys is paired with itself. The others are paired in the order of the ring.
    """
    if name in view_replicas:
        return name
    senders = (each for each in base_replicas if each not in view_replicas)
    receivers = (each for each in view_replicas if each not in base_replicas)
    return dict(zip(senders, receivers, strict=False)).get(name)
