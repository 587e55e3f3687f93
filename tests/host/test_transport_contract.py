"""Both transports keep the contract of host/transport.py."""

import asyncio
import socket
from collections import defaultdict
from contextlib import asynccontextmanager, closing
from dataclasses import replace
from random import Random

import pytest
import uvloop

from ringlab.config import addresses
from ringlab.config.spec import ClusterSpec
from ringlab.host.host import Host
from ringlab.rpc.grpc import transport as grpc_transport
from ringlab.rpc.grpc.server import ClusterAccess, new_server
from ringlab.rpc.grpc.transport import GrpcTransport
from ringlab.rpc.internode_pb2 import Batch, Subscription
from ringlab.sim.loop import NodeGate, VirtualLoop
from ringlab.sim.network import Network, SimulatedTransport


class World:
    """Places for n1, n2 and n3, and what each has received."""

    def __init__(self):
        spec = ClusterSpec.build(num_tokens=1, port=0)
        self.endpoints = {endpoint.name: endpoint for endpoint in addresses.assign(spec, spec.members)}
        self.heard = defaultdict(list)
        self._transports = []

    async def start(self, name, peers=("n1", "n2", "n3"), receiver=None, **options):
        transport = self.transport(self.endpoints[name], **options)
        self._transports.append(transport)
        for peer in peers:
            if peer != name:
                transport.add_peer(self.endpoints[peer])
        await transport.listen(receiver or (lambda *arrival: self.heard[name].append(arrival)))
        return transport

    async def arrivals(self, name, count):
        await until(lambda: len(self.heard[name]) >= count)
        return self.heard[name]

    def run(self, scenario):
        async def tidily():
            try:
                await scenario()
            finally:
                for transport in self._transports:
                    await transport.close()

        self.run_loop(tidily())


class Real(World):
    run_loop = staticmethod(uvloop.run)

    def transport(self, endpoint, secret="sesame", listening_as=None):
        place = listening_as or endpoint
        return GrpcTransport(
            endpoint, new_server(place.address, place.storage_port), ClusterAccess(secret), 30
        )


class Simulated(World):
    def __init__(self):
        super().__init__()
        self._network = Network(VirtualLoop(), seed=1)
        self.run_loop = self._network.loop.run

    def transport(self, endpoint):
        return SimulatedTransport(self._network, endpoint.name, NodeGate())


async def until(condition):
    for _ in range(6_000):
        if condition():
            return
        await asyncio.sleep(0.005)
    pytest.fail("the condition never held")


@pytest.fixture(params=[Real, Simulated])
def world(request):
    return request.param()


def test_messages_arrive_once_and_in_order_from_each_sender(world):
    messages = [b"", *(b"%d" % number for number in range(3_000))]

    @world.run
    async def _():
        await world.start("n3")
        senders = {name: await world.start(name) for name in ("n1", "n2")}
        for number, message in enumerate(messages):
            for transport in senders.values():
                transport.send("n3", message)
            if number % 100 == 0:
                await asyncio.sleep(0)
        heard = await world.arrivals("n3", 2 * len(messages))
        for name in senders:
            assert [message for sender, message in heard if sender == name] == messages


def test_a_process_can_let_its_messages_leave_before_long_work():
    world = Real()

    @world.run
    async def _():
        transport, _ = await world.start("n1"), await world.start("n2")
        outbox = transport._peers["n2"].outbox
        await until(lambda: outbox._wake._waiters)  # The stream is open and idle.
        transport.send("n2", b"read")
        assert outbox.queue
        await Host.let_messages_leave(None)
        assert not outbox.queue


def test_big_messages_arrive_whole(world):
    messages = [b"before", Random(1).randbytes(20 << 20), b"after"]

    @world.run
    async def _():
        await world.start("n2")
        n1 = await world.start("n1")
        for message in messages:
            n1.send("n2", message)
        assert await world.arrivals("n2", 3) == [("n1", message) for message in messages]


def test_messages_to_a_peer_that_is_not_running_are_lost(world):
    @world.run
    async def _():
        n1 = await world.start("n1")
        n1.send("n2", b"early")
        await until(lambda: n1.is_refusing("n2"))
        n1.send("n2", b"refused")
        await world.start("n2")
        await until(lambda: not n1.is_refusing("n2"))
        n1.send("n2", b"heard")
        assert await world.arrivals("n2", 1) == [("n1", b"heard")]


def test_messages_to_a_name_never_added_are_lost(world):
    @world.run
    async def _():
        await world.start("n2")
        n1 = await world.start("n1", peers=())
        n1.send("n2", b"lost")
        n1.add_peer(world.endpoints["n2"])
        n1.send("n2", b"heard")
        assert await world.arrivals("n2", 1) == [("n1", b"heard")]


def test_a_node_is_heard_before_it_is_added_and_after_it_is_removed(world):
    @world.run
    async def _():
        n2 = await world.start("n2", peers=())
        n1 = await world.start("n1")
        n1.send("n2", b"before")
        await world.arrivals("n2", 1)
        n2.send("n1", b"lost")
        n2.add_peer(world.endpoints["n1"])
        n2.send("n1", b"welcome")
        assert await world.arrivals("n1", 1) == [("n2", b"welcome")]
        n2.remove_peer("n1")
        n1.send("n2", b"after")
        assert await world.arrivals("n2", 2) == [("n1", b"before"), ("n1", b"after")]


def test_a_peer_can_be_removed_while_the_node_stops(world):
    @world.run
    async def _():
        n1, n2 = await world.start("n1"), await world.start("n2")
        n1.send("n2", b"goodbye")
        await world.arrivals("n2", 1)
        await n1.close()
        n1.remove_peer("n2")
        await until(lambda: n2.is_refusing("n1"))


def test_a_peer_that_restarts_is_answered_at_once(world):
    @world.run
    async def _():
        n1 = await world.start("n1")
        for life in range(1, 4):
            n2 = await world.start("n2")
            n2.send("n1", b"ping")
            await world.arrivals("n1", life)
            assert not n1.is_refusing("n2")
            n1.send("n2", b"pong")
            assert await world.arrivals("n2", life) == [("n1", b"pong")] * life
            await n2.close()
            await until(lambda: n1.is_refusing("n2"))


@pytest.mark.parametrize("connected", [True, False])
def test_close_delivers_what_was_sent(world, connected):
    @world.run
    async def _():
        await world.start("n2")
        n1 = await world.start("n1")
        n1.send("n2", b"hello")
        if connected:
            await world.arrivals("n2", 1)
        n1.send("n2", b"goodbye")
        await n1.close()
        n1.send("n2", b"too late")
        assert await world.arrivals("n2", 2) == [("n1", b"hello"), ("n1", b"goodbye")]


def test_grpc_loses_nothing_once_a_late_starter_has_tried_its_peers():
    world = Real()

    @world.run
    async def _():
        n1 = await world.start("n1")
        await n1.await_first_attempts()
        assert n1.is_refusing("n2")
        n2 = await world.start("n2")
        await n2.await_first_attempts()
        n1.send("n2", b"at once")
        assert not n1.is_refusing("n2")
        assert await world.arrivals("n2", 1) == [("n1", b"at once")]


def test_grpc_refuses_a_node_of_another_cluster():
    world = Real()

    @world.run
    async def _():
        await world.start("n2")
        stranger = await world.start("n1", secret="barley")
        stranger.send("n2", b"let me in")
        await until(lambda: stranger.is_refusing("n2"))
        (await world.start("n3")).send("n2", b"a member")
        assert await world.arrivals("n2", 1) == [("n3", b"a member")]


def test_grpc_outlives_a_bug_in_the_receiver():
    world = Real()

    @world.run
    async def _():
        reported, quotients = [], []
        asyncio.get_running_loop().set_exception_handler(lambda _, news: reported.append(news))
        await world.start("n2", receiver=lambda _, message: quotients.append(6 // int(message)))
        n1 = await world.start("n1")
        for message in (b"2", b"0", b"3"):
            n1.send("n2", message)
        await until(lambda: len(quotients) == 2)
        assert quotients == [3, 2]
        # gRPC also reports here the late ends of calls from an earlier test, whose loop is closed.
        own = [news for news in reported if news["message"] == "Cannot handle a message from n1"]
        assert [type(news["exception"]) for news in own] == [ZeroDivisionError]


def test_grpc_takes_no_node_for_the_one_that_had_its_address():
    world = Real()

    @world.run
    async def _():
        await world.start("n3", peers=())
        n1 = await world.start("n1", peers=())
        n1.add_peer(replace(world.endpoints["n3"], member=world.endpoints["n2"].member))
        await until(lambda: n1.is_refusing("n2"))


def test_grpc_gives_a_peers_messages_to_no_other_of_its_name():
    world = Real()
    world.endpoints["namesake"] = replace(world.endpoints["n3"], member=world.endpoints["n2"].member)

    @world.run
    async def _():
        n1 = await world.start("n1", peers=["n2"])
        await world.start("n2", peers=["n1"])
        namesake = await world.start("namesake", peers=["n1"])
        await until(lambda: namesake.is_refusing("n1") and not n1.is_refusing("n2"))
        n1.send("n2", b"private")
        assert await world.arrivals("n2", 1) == [("n1", b"private")]


def test_grpc_subscribes_again_when_the_other_end_has_forgotten_the_connection(monkeypatch):
    monkeypatch.setattr(grpc_transport, "_PING_INTERVAL_MS", 1_000)
    world = Real()
    behind, upstreams = world.endpoints["n3"], []

    async def copy(source, sink):
        while (data := await source.read(1 << 16)) and not sink.is_closing():
            sink.write(data)

    async def relay(reader, writer):
        """Like a machine that has restarted, it tells of a lost connection only when that is used."""
        answers, upstream = await asyncio.open_connection(behind.address, behind.storage_port)
        upstreams.append(upstream)
        with closing(writer), closing(upstream):
            await asyncio.gather(copy(reader, upstream), copy(answers, writer))

    @world.run
    async def _():
        await world.start("n2", peers=())
        front = world.endpoints["n1"]
        proxy = await asyncio.start_server(relay, front.address, front.storage_port)
        n1 = await world.start("n1", peers=["n2"], listening_as=behind)
        n1.send("n2", b"before")
        await world.arrivals("n2", 1)
        upstreams[0].close()
        await until(lambda: len(upstreams) == 2)
        n1.send("n2", b"after")
        assert await world.arrivals("n2", 2) == [("n1", b"before"), ("n1", b"after")]
        proxy.close()


@asynccontextmanager
async def three_batches_ahead(world):
    """n1, and the stream of an n2 that never says what it has taken."""
    n1_is, n2_is, access = world.endpoints["n1"], world.endpoints["n2"], ClusterAccess("sesame")
    subscription = Subscription(sender="n1", subscriber="n2", address=f"{n2_is.address}:{n2_is.storage_port}")
    with socket.create_server((n2_is.address, n2_is.storage_port)):
        n1 = await world.start("n1", peers=["n2"])
        async with access.aio_channel(f"{n1_is.address}:{n1_is.storage_port}") as channel:
            subscribe = channel.unary_stream("/ringlab.Internode/Subscribe", None, Batch.FromString)
            stream = subscribe(subscription.SerializeToString(), metadata=[access.header])
            assert await stream.read() == Batch()
            for _ in range(3):
                n1.send("n2", b"of one")
                n1.send("n2", b"turn")
                assert await stream.read() == Batch(envelopes=[b"of one", b"turn"])
            yield n1, stream


def test_grpc_lets_a_batch_grow_for_a_peer_that_is_behind(monkeypatch):
    monkeypatch.setattr(grpc_transport, "_MAX_HOLD_S", 3_600)
    world = Real()

    @world.run
    async def _():
        async with three_batches_ahead(world) as (n1, stream):
            for message in (b"a", b"b", b"c"):
                n1.send("n2", message)
                await asyncio.sleep(0.001)
            stopping = asyncio.create_task(n1.close())
            assert await stream.read() == Batch(envelopes=[b"a", b"b", b"c"])
            assert await stream.read() == Batch()
        await stopping


def test_grpc_holds_no_batch_for_good():
    world = Real()

    @world.run
    async def _():
        async with three_batches_ahead(world) as (n1, stream):
            n1.send("n2", b"held")
            assert await stream.read() == Batch(envelopes=[b"held"])


def test_grpc_holds_nothing_for_a_peer_that_keeps_up_in_silence(monkeypatch):
    monkeypatch.setattr(grpc_transport, "_MAX_HOLD_S", 3_600)
    world = Real()

    @world.run
    async def _():
        await world.start("n2")
        n1 = await world.start("n1")
        for count in range(1, 11):
            n1.send("n2", b"one way")
            assert len(await world.arrivals("n2", count)) == count
