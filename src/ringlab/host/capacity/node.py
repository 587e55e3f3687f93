"""What each piece of a running node's work costs, and when its collector of garbage stops it."""

import asyncio
from collections import defaultdict
from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from logging import Logger
from random import Random
from typing import Final, Protocol

from ringlab.host.capacity.background import BackgroundThread
from ringlab.host.capacity.resources import ClusterResources, Path
from ringlab.host.capacity.stage import Job, Stage
from ringlab.host.clock import Clock
from ringlab.host.faults.disk import FaultyDisk
from ringlab.host.timers import Timer
from ringlab.model.capacity.usage import StageName, Work
from ringlab.model.reports.histogram import Histogram
from ringlab.model.settings import KIB, Settings
from ringlab.ring.ring import Member

_COLD_COST: Final = 3.0  # Until Java has compiled it, code takes this many times as long.
_READ_BYTES: Final = 16 * KIB  # What one read of the disk fetches: a chunk of an SSTable.
# The load of the cores is averaged over a time in which a busy node has some dozens of simulated requests.
_LEAST_LOOK_S, _LOOK_S_A_SCALE = 0.005, 0.002
_SHORT_WAIT_S: Final = 0.000_2
_MOST_UNBOOKED_S: Final = 0.000_5
_LOGGED_PAUSE_S: Final = 1.0  # Cassandra warns of a collection that takes longer.


class ModelledHost(Protocol):
    """What the model needs of a simulated node's `Host`."""

    name: str
    clock: Clock
    disk: FaultyDisk
    log: Logger

    def call_soon(self, callback: Callable[[], object]) -> None: ...

    def call_later(self, seconds: float, callback: Callable[[], object]) -> Timer: ...

    def sleep(self, seconds: float) -> Awaitable[None]: ...

    def freeze(self, seconds: float) -> None:
        """Stops all of the node's work for a while."""

    @property
    def delay_messages(self) -> Callable[[str, float], None]:
        """Adds some seconds to the way of the next message to a peer. Later ones cannot pass that one."""


class NodeCapacity:
    """Books a node's work on its machine. Work that is done while `job` is set delays that job's reply."""

    def __init__(
        self,
        host: ModelledHost,
        cluster: ClusterResources,
        member: Member,
        settings: Settings,
        random: Random,
        is_cold: bool,
    ) -> None:
        self._host = host
        self._cluster = cluster
        self._machine = machine = cluster.of(member)
        self._hardware = hardware = machine.hardware
        self._cores, self._work = machine.cores, machine.work
        self._random = random
        self._now = host.clock.monotonic
        self.costs = cluster.model.costs
        self.scale = scale = cluster.model.scale
        self.job: Job | None = None
        self._unbooked_s = 0.0
        self._hand_off_s = self.costs.hand_off
        self._looked_at, self._booked_then = self._now(), self._cores.booked
        self._look_every_s = max(_LEAST_LOOK_S, _LOOK_S_A_SCALE * scale)

        threads: dict[StageName, int] = {
            "Native-Transport-Requests": settings.native_transport_max_threads,
            "ReadStage": settings.concurrent_reads,
            "MutationStage": settings.concurrent_writes,
            "CounterMutationStage": settings.concurrent_counter_writes,
        }
        self.stages = {
            name: Stage(count, scale, host.clock, host.call_later) for name, count in threads.items()
        }
        # By verb: the microseconds that its requests have waited for a thread, of those that had to wait.
        self.waits: defaultdict[str, Histogram] = defaultdict(Histogram)

        self._paths: dict[str, Path | None] = {host.name: None}  # By peer.
        self._from_clients = Path([(machine.inbound, hardware.network_bandwidth)], scale)
        self._to_clients = Path([(machine.outbound, hardware.network_bandwidth)], scale)
        self._commit_log = Path([(machine.disk, hardware.disk_bandwidth)], scale)
        # No coordinator waits longer than this for a read.
        self._longest_read_s = max(settings.read_request_timeout, settings.range_request_timeout)
        self._warm_at = self._now() + hardware.warm_up if is_cold else 0.0
        self._between_collections = hardware.gc_interval * hardware.cores  # In seconds of one core.
        # Nodes that start together would otherwise pause together.
        self._collect_at = self._cores.booked + self._between_collections * random.uniform(0.5, 1.5)

    def coordinate(self, job: Job, request_bytes: int, result_bytes: int) -> float:
        """Books a client's request that has its answer. Returns how long from now the answer is held."""
        costs, now, inbound, outbound = self.costs, self._now(), self._from_clients, self._to_clients
        job.done_at = self._charge(costs.request + costs.sent_kib * result_bytes / KIB, "coordination")
        if now > self._looked_at + self._look_every_s:
            self._look_at_load(now)
        held_s = job.done_at - now + self._hand_off_s
        inbound.room -= request_bytes
        outbound.room -= result_bytes
        if inbound.room < 0:
            held_s += inbound.book(now)
        if outbound.room < 0:
            held_s += outbound.book(now)
        return held_s

    def _look_at_load(self, now: float) -> None:
        """A thread that is woken waits longer for its turn, the busier the cores have lately been."""
        load = (self._cores.booked - self._booked_then) / (now - self._looked_at) / self._hardware.cores
        self._looked_at, self._booked_then = now, self._cores.booked
        self._hand_off_s = self.costs.hand_off + self.costs.busy_hand_off * min(1.0, load)

    def handle_messages(self, count: int, work: Work) -> None:
        """A message is nearly always followed by other work, and is booked with that, which is quicker."""
        self._work[work] += (seconds := self.costs.message * count)
        self._unbooked_s += seconds
        if self._unbooked_s > _MOST_UNBOOKED_S:
            self._charge(0.0, work)

    def hold_reply(self, job: Job, peer: str, size: int) -> float:
        """Ends a job with its reply. Returns how long that must be held, or 0 if it may be sent now.

        A short wait is added to the reply's way instead, which spares a timer.
        """
        if size > KIB:  # The cost of a message covers a shorter one.
            self._charge(self.costs.sent_kib * size / KIB, job.work)
        if (left_s := job.done_at - (now := self._now())) < 0:
            job.done_at, left_s = now, 0.0
        job.release()
        path = self._paths[peer] if peer in self._paths else self._find_path(peer)
        if not path or left_s > _SHORT_WAIT_S:
            return left_s
        path.room -= size
        if path.room < 0:
            left_s += path.book(now)
        if left_s:
            self._host.delay_messages(peer, left_s)
        return 0.0

    def write(self, rows: int, size: int) -> None:
        costs, job, log = self.costs, self.job, self._commit_log
        seconds = costs.write + costs.written_row * rows + costs.written_kib * size / KIB
        self._charge(seconds, "hints" if job and job.work == "hints" else "writes")
        log.room -= size
        if log.room < 0 and (disk_s := log.book(self._now())) and job:
            job.done_at += disk_s

    async def spend(self, seconds: float, work: Work) -> None:
        """Books work that a task does outside any job, and waits until it is done."""
        if seconds:
            await self._host.sleep(self._charge(seconds, work) - self._now())

    @contextmanager
    def timing(self) -> Iterator[Job]:
        """Gives the block a job of its own, so that a task can wait for the block's work afterwards."""
        outer, self.job = self.job, (job := Job(None, now := self._now(), now))
        try:
            yield job
        finally:
            self.job = outer

    async def thread(self, name: StageName, timeout: float, size: int, verb: str = "") -> Job | None:
        """Waits for a thread, and returns None if that takes too long.

        A request with a verb gives up at its timeout. Any other learns that it is late only at its turn.
        """
        stage = self.stages[name]
        if job := stage.start():
            return job
        turn: asyncio.Future[Job | None] = asyncio.get_running_loop().create_future()

        def end_wait(job: Job | None = None) -> None:
            if not turn.done():
                turn.set_result(job)
            elif job:
                job.release()

        if verb:
            self.enqueue(stage, verb, end_wait, end_wait, timeout, size)
            self._host.call_later(timeout, end_wait)
        else:
            stage.enqueue(end_wait, end_wait, timeout, size)
        return await turn

    def read(self, live_rows: int, tombstones: int, sstables: int) -> float:
        """Returns the time that the read takes, apart from waiting for a core."""
        costs = self.costs
        seconds = costs.read + costs.read_row * live_rows + costs.sstable * sstables
        self._charge(seconds, "reads")
        if tombstones:
            self._charge(passing_s := costs.tombstone * tombstones, "tombstones")
            seconds += passing_s
        if sstables:
            seconds += (disk_s := self._read_disk(sstables))
            if self.job:
                self.job.done_at += disk_s
        return seconds

    def transmit(self, peers: Sequence[str], size: int) -> None:
        """Books a message that is about to be sent to each of the peers."""
        paths = self._paths
        for peer in peers:
            if path := paths[peer] if peer in paths else self._find_path(peer):
                path.room -= size
                if path.room < 0:
                    self._host.delay_messages(peer, path.book(self._now()))

    def background(self, work: Work) -> BackgroundThread:
        host = self._host
        return BackgroundThread(work, self._cluster.model, self._machine, host.clock, host.call_later)

    def finish(self, job: Job) -> float:
        """Gives the job's thread back, and returns the seconds until its work is done."""
        if (now := self._now()) > job.done_at:
            job.done_at = now
        job.release()
        return job.done_at - now

    def enqueue(
        self,
        stage: Stage,
        verb: str,
        run: Callable[[Job], object],
        drop: Callable[[], object],
        timeout: float,
        size: int = 0,
    ) -> None:
        """Calls `Stage.enqueue`, and notes under the verb how long the request waits."""
        since = self._now()

        def leave(then: Callable[..., object], *job: Job) -> None:
            self.waits[verb].add((self._now() - since) * 1e6)
            then(*job)

        stage.enqueue(partial(leave, run), partial(leave, drop), timeout, size)

    def _find_path(self, peer: str) -> Path | None:
        target = self._cluster.machines.get(peer)
        if target is None:
            return None
        self._paths[peer] = path = self._cluster.path(self._machine, target)
        return path

    def _charge(self, seconds: float, work: Work) -> float:
        """Returns when the cores will have done this work."""
        now, cores = self._now(), self._cores
        if now < self._warm_at:
            seconds += (seconds + self._unbooked_s) * (_COLD_COST - 1) * self._coldness(now)
        self._work[work] += seconds
        seconds += self._unbooked_s
        self._unbooked_s = 0.0
        if cores.booked > self._collect_at:
            self._collect_at = cores.booked + self._between_collections
            self._host.call_soon(self._collect_garbage)
        done_at = now + cores.serve(now, seconds)
        if job := self.job:
            # A job's pieces follow each other, but it queues for a core only once.
            job.done_at += seconds
            if done_at > job.done_at:
                job.done_at = done_at
        return done_at

    def _coldness(self, now: float) -> float:
        """Falls from 1 at the start to 0 once the node is warm."""
        return (self._warm_at - now) / self._hardware.warm_up if now < self._warm_at else 0.0

    def _read_disk(self, sstables: int) -> float:
        """Returns how long the reads take, one after another. A fault slows even those that are cached."""
        hardware, now = self._hardware, self._now()
        hits = hardware.cache_hits * (1 - self._coldness(now))
        occupied_s = max(1 / hardware.disk_iops, _READ_BYTES / hardware.disk_bandwidth)
        seconds = 0.0
        if misses := sum(self._random.random() >= hits for _ in range(sstables)):
            seconds = self._machine.disk.serve(now, occupied_s * misses)
            seconds += max(0.0, hardware.disk_latency - occupied_s) * misses
        return seconds + min(self._host.disk.slowness_s * sstables, self._longest_read_s)

    def _collect_garbage(self) -> None:
        """The more of the heap the waiting requests hold, the longer a collection takes."""
        hardware = self._hardware
        free = 1 - sum(stage.heap_bytes for stage in self.stages.values()) / (hardware.heap / 2)
        longest = max(hardware.gc_pause, hardware.full_gc_pause)
        if seconds := min(longest, hardware.gc_pause / free) if free > 0 else longest:
            if seconds > _LOGGED_PAUSE_S:
                self._host.log.warning("A collection of garbage stops this node for %d ms", seconds * 1_000)
            self._machine.pause(self._now(), seconds)
            self._host.freeze(seconds)
