"""When a request is too old to be served, as Cassandra's Verb and Message decide it.

A request carries the time on its sender's wall clock, and a lifetime. The receiver compares that with its own
wall clock, so a skewed clock makes fresh requests look old. A reply needs no such check. It expires when its
request does, by the clock of the node that asked, and that node has then stopped waiting.
"""

from math import inf

from ringlab.host.clock import Clock
from ringlab.host.faults.kinds import MessageKind
from ringlab.model.settings import Settings
from ringlab.rpc.internode_pb2 import Envelope

_GOSSIP_LIFETIME_S = 300.0
_REPAIR_LIFETIME_S = 120.0
# A receiver takes a time that is further than this from its own for a mistake, and the request for a new one.
_LARGEST_BELIEVED_AGE_US = 15 * 60 * 1_000_000


def lifetime_s(verb: str, kind: MessageKind, settings: Settings) -> float | None:
    """How long a verb's requests live. None means for as long as their sender waits for the reply."""
    match kind:
        case "read" | "stream":
            return None
        case "mutation":
            return settings.write_timeout_s
        case "read_repair" | "hint" | "batchlog" | "paxos":
            return settings.write_request_timeout
        case "counter":
            return settings.counter_write_request_timeout
        case "truncate":
            return settings.truncate_request_timeout
        case "repair":
            return _REPAIR_LIFETIME_S
        case "gossip" if verb != "echo":
            return max(settings.request_timeout, _GOSSIP_LIFETIME_S)
    return settings.request_timeout


def has_expired(request: Envelope, kind: MessageKind, clock: Clock, settings: Settings) -> bool:
    age_us = sending_time_us(kind, clock) - request.sent_us
    if not 0 < request.timeout * 1e6 < age_us:
        return False
    return _is_believed(age_us, kind, settings)


def time_left_s(request: Envelope, kind: MessageKind, clock: Clock, settings: Settings) -> float:
    """How long a request that has just arrived may wait for a thread."""
    age_us = max(0, sending_time_us(kind, clock) - request.sent_us)
    return request.timeout - age_us / 1e6 * _is_believed(age_us, kind, settings) if request.timeout else inf


def _is_believed(age_us: int, kind: MessageKind, settings: Settings) -> bool:
    return kind == "stream" or (settings.internode_timeout and age_us <= _LARGEST_BELIEVED_AGE_US)


def sending_time_us(kind: MessageKind, clock: Clock) -> int:
    """Cassandra streams over connections of their own, where no wall clock counts."""
    return clock.true_us() if kind == "stream" else clock.skewed_us()
