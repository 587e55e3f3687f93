"""Commands that break a cluster, and heal it. docs/faults.md describes each."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Annotated, Any, cast

from msgspec.structs import replace

from ringlab.cluster.asking import ask, require_awake
from ringlab.cluster.backend import Backend
from ringlab.cluster.targets import Targets, nodes_named, nodes_that_fit, text_of, words_of
from ringlab.config.arguments import between
from ringlab.host.faults.kinds import (
    CLIENT,
    CLIENT_KINDS,
    KINDS,
    ClockFault,
    DiskFault,
    Fault,
    Faults,
    LinkFault,
    MessageKind,
    NetworkPartition,
)
from ringlab.host.faults.network import tally_key
from ringlab.rpc import admin_calls as calls
from ringlab.rpc import admin_pb2 as admin
from ringlab.util.quantities import (
    Duration,
    Share,
    SignedDuration,
    SignedShare,
    distribution,
    is_instant,
    seconds,
    share,
    spell,
)
from ringlab.util.user_errors import ClusterError, UsageError

_FURTHEST_ADVANCE_US = 100 * 365 * 86_400 * 10**6


def _delays(delay: float | str) -> str:
    text = " ".join(delay.split()) if isinstance(delay, str) else spell(seconds(delay))
    distribution(text)
    if is_instant(text):
        raise ValueError(f"a delay of {text} delays nothing")
    return text


Delay = Annotated[float | str, _delays]  # A duration, or a distribution of them.


@dataclass(frozen=True)
class ActiveFault:
    id: str  # What `heal` takes: a number, or the name of a node that is down or paused.
    kind: str
    description: str

    def __str__(self) -> str:
        return self.description


def kill(backend: Backend, *targets: Targets, power_loss: bool = False) -> list[str]:
    backend.kill(nodes := nodes_that_fit(backend, targets, backend.is_running, "not running"), power_loss)
    return nodes


def stop(backend: Backend, *targets: Targets) -> list[str]:
    backend.stop(nodes := nodes_that_fit(backend, targets, backend.is_running, "not running"))
    return nodes


def start(backend: Backend, *targets: Targets) -> list[str]:
    backend.start(
        nodes := nodes_that_fit(
            backend, targets, lambda node: not backend.is_running(node), "already running"
        )
    )
    return nodes


def pause(backend: Backend, *targets: Targets) -> list[str]:
    backend.pause(nodes := nodes_that_fit(backend, targets, backend.is_awake, "paused or not running"))
    return nodes


def resume(backend: Backend, *targets: Targets) -> list[str]:
    backend.resume(nodes := nodes_that_fit(backend, targets, backend.is_paused, "not paused"))
    return nodes


def partition(backend: Backend, *sides: Targets, one_way: bool = False) -> ActiveFault:
    groups = tuple(tuple(nodes_named(backend, side, clients=True)) for side in sides or [()])
    everyone = [name for group in groups for name in group]
    if repeated := [name for name in everyone if everyone.count(name) > 1]:
        raise UsageError(f"{repeated[0]} is on two sides of the partition")
    if len(groups) == 1 and set(everyone) >= set(backend.nodes):
        raise UsageError("a partition needs nodes on its other side")
    return _inject(backend, NetworkPartition(groups, one_way))


def link(
    backend: Backend,
    source: Targets,
    target: Targets,
    *,
    kind: str | Iterable[str] = (),
    delay: Delay | None = None,
    loss: Share = 0,
    duplicate: Share = 0,
    reorder: Share = 0,
    hold: bool = False,
    reset: bool = False,
    next: Annotated[int, between(1, 10**9)] | None = None,
    both_ways: bool = False,
) -> ActiveFault:
    ends = (
        tuple(nodes_named(backend, source, clients=True)),
        tuple(nodes_named(backend, target, clients=True)),
    )
    delays = "" if delay is None else _delays(delay)
    chances = share(loss), share(duplicate), share(reorder)
    if not (delays or any(chances) or hold or reset):
        raise UsageError("say what happens to the messages: delay, loss, duplicate, reorder, hold or reset")
    fault = LinkFault(*ends, both_ways, _kinds(kind), delays, *chances, hold, reset, next or 0)
    _check_effects(fault)
    _check_links(fault)
    return _inject(backend, fault)


def release(
    backend: Backend, source: Targets = "all,client", target: Targets = "all,client"
) -> list[ActiveFault]:
    sources, targets = nodes_named(backend, source, clients=True), nodes_named(backend, target, clients=True)
    holds = [
        str(number)
        for number, fault in backend.faults.active.items()
        if isinstance(fault, LinkFault) and fault.hold
        if any(a in sources and b in targets for a, b in fault.links())
    ]
    if not holds:
        raise ClusterError("no messages are being held there")
    return heal(backend, *holds)


def clock(
    backend: Backend, *targets: Targets, skew: SignedDuration = 0, drift: SignedShare = 0
) -> ActiveFault | None:
    offset, rate = seconds(skew, signed=True), share(drift, least=-1)
    fault = ClockFault(tuple(nodes_named(backend, *targets)), offset, rate, backend.now_us())
    if offset < -backend.now_us() / 1e6:
        raise UsageError("a clock cannot be set to before 1970")
    backend.change_faults(lambda faults: _without_clocks(faults, fault.nodes))
    return _inject(backend, fault) if offset or rate else None


def disk(
    backend: Backend,
    *targets: Targets,
    slow: Duration = 0,
    full: bool = False,
    corrupt: bool | str = False,
    wipe: bool = False,
) -> ActiveFault | None:
    nodes = nodes_named(backend, *targets)
    slowness = seconds(slow)
    if not (slowness or full or corrupt or wipe):
        raise UsageError("say what happens to the disk: slow, full, corrupt or wipe")
    if corrupt and wipe:
        raise UsageError("a wiped disk has nothing to corrupt; choose one")
    if corrupt:
        require_awake(backend, nodes)
        for node in nodes:
            ask(backend, node, calls.CORRUPT, admin.Tables(name="" if corrupt is True else text_of(corrupt)))
    if wipe:
        running = list(filter(backend.is_running, nodes))
        backend.kill(running)
        for node in nodes:
            backend.wipe(node)
        backend.start(running)
    return _inject(backend, DiskFault(tuple(nodes), slowness, full)) if slowness or full else None


def advance(backend: Backend, duration: Duration) -> None:
    step_us = round(seconds(duration) * 1e6)
    if not step_us:
        raise UsageError("say how far to advance, such as 90s, 3h or 11d")
    if backend.faults.advanced_us + step_us > _FURTHEST_ADVANCE_US:
        raise UsageError("clocks cannot be advanced by more than 100 years in all")
    backend.change_faults(lambda faults: replace(faults, advanced_us=faults.advanced_us + step_us))


def active_faults(backend: Backend) -> list[ActiveFault]:
    down = [
        ActiveFault(node, "down", f"{node} is down") for node in backend.nodes if not backend.is_running(node)
    ]
    paused = [
        ActiveFault(node, "paused", f"{node} is paused") for node in backend.nodes if backend.is_paused(node)
    ]
    standing = backend.faults.active.items()
    return down + paused + [_listed(*entry) for entry in standing if not _is_used_up(backend, *entry)]


def heal(backend: Backend, *faults: ActiveFault | str | int) -> list[ActiveFault]:
    active = active_faults(backend)
    known = [*(fault.id for fault in active), *map(str, backend.faults.active)]
    ids = [fault.id if isinstance(fault, ActiveFault) else str(fault) for fault in faults] or known
    if unknown := [each for each in ids if each not in known]:
        raise UsageError(f"there is no fault {unknown[0]!r}; see `ringlab faults`")
    backend.change_faults(lambda old: _keeping(old, lambda number, _: str(number) not in ids))
    healed = [fault for fault in active if fault.id in ids]
    backend.resume([fault.id for fault in healed if fault.kind == "paused"])
    backend.start([fault.id for fault in healed if fault.kind == "down"])
    return healed


def _inject(backend: Backend, fault: Fault) -> ActiveFault:
    def add(faults: Faults) -> Faults:
        number = faults.last_number + 1
        return replace(faults, active=faults.active | {number: fault}, last_number=number)

    return _listed(backend.change_faults(add).last_number, fault)


def _is_used_up(backend: Backend, number: int, fault: Fault) -> bool:
    if not isinstance(fault, LinkFault) or not fault.next or fault.hold:
        return False
    ends = [*backend.nodes, CLIENT]
    tallies = {node: backend.match_counts(node) for node in backend.nodes}
    return all(
        tallies[b if a == CLIENT else a].get(tally_key(number, a, b), 0) >= fault.next
        for a, b in fault.links()
        if a in ends and b in ends
        if not fault.kinds or set(fault.kinds) & set(_carried(a, b))
    )


def _listed(number: int, fault: Fault) -> ActiveFault:
    return ActiveFault(str(number), str(fault.__struct_config__.tag), str(fault))


def _keeping(faults: Faults, keep: Callable[[int, Any], bool]) -> Faults:
    return replace(
        faults, active={number: each for number, each in faults.active.items() if keep(number, each)}
    )


def _without_clocks(faults: Faults, nodes: tuple[str, ...]) -> Faults:
    """A node has one clock, so a new fault on it replaces the old."""
    active = dict(faults.active)
    for number, fault in faults.active.items():
        if isinstance(fault, ClockFault):
            active[number] = replace(fault, nodes=tuple(node for node in fault.nodes if node not in nodes))
    return _keeping(replace(faults, active=active), lambda _, fault: getattr(fault, "nodes", True))


def _kinds(written: str | Iterable[str]) -> tuple[MessageKind, ...]:
    kinds = tuple(dict.fromkeys(word.lower().replace("-", "_") for word in words_of(written)))
    if unknown := [kind for kind in kinds if kind not in KINDS]:
        raise UsageError(f"{unknown[0]!r} is no kind of message; use {', '.join(KINDS)}")
    return cast(tuple[MessageKind, ...], kinds)


def _carried(source: str, target: str) -> tuple[MessageKind, ...]:
    return CLIENT_KINDS[::2] if source == CLIENT else CLIENT_KINDS[1::2] if target == CLIENT else KINDS


def _check_effects(fault: LinkFault) -> None:
    """Refuse an effect that another would leave no message for."""
    on_survivors = fault.delay or fault.duplicate or fault.reorder or fault.hold
    if fault.reset and (on_survivors or fault.loss):
        raise UsageError("a reset takes the place of the message, so it goes with no other effect")
    if fault.loss == 1 and on_survivors:
        raise UsageError("with every message lost, none is left to delay, duplicate, reorder or hold")


def _check_links(fault: LinkFault) -> None:
    """Refuse a fault that could never touch a message."""
    links = fault.links()
    if not links:
        raise UsageError("a link has two different ends: a node's messages to itself cross no network")
    with_clients = [link for link in links if CLIENT in link]
    if fault.reset and len(with_clients) < len(links):
        raise UsageError("only a link with `client` at one end can be reset")
    if with_clients and (fault.duplicate or fault.reorder):
        raise UsageError("a client's link cannot duplicate or reorder")
    carried = dict.fromkeys(kind for link in links for kind in _carried(*link))
    if strangers := [kind for kind in fault.kinds if kind not in carried]:
        raise UsageError(f"no {strangers[0]} crosses this link, only {' and '.join(carried)}")
