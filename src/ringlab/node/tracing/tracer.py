"""Writing the rows of system_traces."""

from collections.abc import Mapping
from typing import Final

from ringlab.host.events import Event
from ringlab.model.cells import Partition, PartitionUpdate, Row
from ringlab.model.codec import encode
from ringlab.model.schema.system_keyspaces import SYSTEM_TRACES
from ringlab.model.schema.system_rows import expiring_row, timeuuid
from ringlab.model.schema.tables import Table
from ringlab.node.services import Services
from ringlab.node.tracing.session import SALTS, TraceSession, id_of, session_trace, start_of
from ringlab.rpc.internode_pb2 import Envelope

_EVENTS, _SESSIONS = SYSTEM_TRACES.tables["events"], SYSTEM_TRACES.tables["sessions"]
_TTL: Final = 86_400  # A trace's rows expire after a day.
_LARGEST_INT: Final = 2**31 - 1  # Elapsed times are stored in columns of the type int.


class Tracer:
    """Turns this node's events of traced requests into rows, and sends them to their replicas."""

    def __init__(self, services: Services) -> None:
        self._services = services
        self._host = services.host
        self._unsent: dict[int, list[Row]] = {}  # By trace number.
        self._last_start_us = 0
        self._last_ticks = 0

    def begin(self, client: str) -> TraceSession:
        """Starts a session. It tries ids until it finds one for which this node is a replica."""
        self._last_start_us = max(self._host.clock.true_us(), self._last_start_us + 1)
        for salt in range(SALTS):
            trace = session_trace(self._last_start_us, salt)
            if self._host.name in self._replicas(trace):
                break
        return TraceSession(trace, client)

    async def finish(self, session: TraceSession) -> None:
        """Writes the session's row, and waits for the nearest replica, normally this node, to store it.

        The wait is needed because drivers ask for the trace the moment they have their answer.
        """
        services, host, trace = self._services, self._host, session.trace
        now_us, local = host.clock.true_us(), services.topology.local
        if session.error:
            self._record(trace, now_us, "Coordinator", f"Failed: {session.error}"[:10_000])
        self._send_events()
        record = {
            "client": session.client,
            "command": "QUERY",
            "coordinator": local.broadcast_address,
            "coordinator_port": local.storage_port,
            "duration": _elapsed(trace, now_us),
            "parameters": session.parameters,
            "request": session.request,
            "started_at": start_of(trace) // 1_000,
        }
        rows = [self._row(_SESSIONS, (), record)]
        replicas = services.snitch.sort_by_proximity(self._replicas(trace))
        services.messenger.send(replicas[1:], self._envelope(_SESSIONS, trace, rows))
        timeout = services.config.settings.write_request_timeout
        await services.messenger.ask_all(replicas[:1], self._envelope(_SESSIONS, trace, rows), timeout)

    def on_event(self, event: Event) -> None:
        if event.activity:
            stage, template = event.activity
            self._record(event.trace, event.time_us, stage, _sentence(template, event))

    def _record(self, trace: int, time_us: int, stage: str, words: str) -> None:
        local = self._services.topology.local
        self._last_ticks = max(time_us * 10, self._last_ticks + 1)
        record = {
            "activity": words,
            "source": local.broadcast_address,
            "source_elapsed": _elapsed(trace, time_us),
            "source_port": local.storage_port,
            "thread": f"{local.name} {stage}",
        }
        if not self._unsent:
            self._host.call_soon(self._send_events)
        event_id = timeuuid(self._last_ticks, local.host_id.int)
        self._unsent.setdefault(trace, []).append(self._row(_EVENTS, (event_id.bytes,), record))

    def _send_events(self) -> None:
        unsent, self._unsent = self._unsent, {}
        for trace, rows in unsent.items():
            replicas = self._services.snitch.sort_by_proximity(self._replicas(trace))
            self._services.messenger.send(replicas, self._envelope(_EVENTS, trace, rows))

    def _replicas(self, trace: int) -> tuple[str, ...]:
        return self._services.replica_plans.replicas(_SESSIONS, id_of(trace).bytes)

    def _row(self, table: Table, clustering: tuple[bytes, ...], record: Mapping[str, object]) -> Row:
        return expiring_row(table, clustering, record, self._host.clock.now_us(), _TTL)

    def _envelope(self, table: Table, trace: int, rows: list[Row]) -> Envelope:
        """Wraps rows as a mutation. It carries no trace number, or tracing would trace itself."""
        return Envelope(mutation=encode(PartitionUpdate(table.id, Partition(id_of(trace).bytes, rows))))


def _sentence(template: str, event: Event) -> str:
    """Fills in the template. Lists are joined by commas, and a kind of message is written in capitals."""
    details = {
        name: ", ".join(value) if isinstance(value, list | tuple) else value
        for name, value in event.details.items()
    }
    details["message"] = (details.get("message") or "a message").upper()
    return template.format_map(details)


def _elapsed(trace: int, time_us: int) -> int:
    """Returns the microseconds since the request began. It avoids zero, which drivers take for unknown."""
    return min(max(1, time_us - start_of(trace)), _LARGEST_INT)
