"""Run a script in a fresh keyspace, and write down everything the server says."""

import difflib
import time
from collections.abc import Callable, Sequence
from contextlib import closing
from functools import partial

from cassandra import AuthenticationFailed
from cassandra.protocol import BatchMessage, ErrorMessage, ExecuteMessage, PrepareMessage, QueryMessage
from cassandra.query import BatchType
from cassandra.timestamps import MonotonicTimestampGenerator

from tests.oracles.referee.client import Client, Response
from tests.oracles.referee.render import render
from tests.oracles.referee.script import SUPERUSER, Script, Step
from tests.oracles.referee.values import bind

REPLICATION = "{'class': 'SimpleStrategy', 'replication_factor': 1}"
MAX_PAGES = 200  # Past this, the server is paging in a circle.

next_timestamp = MonotonicTimestampGenerator()


def transcribe(
    script: Script,
    addresses: Sequence[str],
    port: int,
    after_create: Callable[[Client, str], None] | None = None,
) -> str:
    lines = []
    steps = script.steps()
    with closing(Client(addresses, port, SUPERUSER if script.logs_in else ())) as client:
        _drop_keyspaces(client, script)
        client.run(f"CREATE KEYSPACE {script.keyspace} WITH replication = {REPLICATION}")
        client.run(f"USE {script.keyspace}")
        performer = Performer(client)
        for step in steps:
            try:
                answer = _log_in(client, step, script.keyspace) or performer.perform(step)
            except Exception as error:
                error.add_note(f"in {script.path.name}: {step.statement}")
                raise
            lines += step.source + [f"  > {line}".rstrip() for each in answer for line in each.split("\n")]
            if after_create and not script.logs_in and step.statement.upper().startswith("CREATE"):
                after_create(client, script.keyspace)
        _drop_keyspaces(client, script)
    return "\n".join(lines) + "\n"


def differences(script: Script, transcript: str) -> str:
    """How a transcript departs from the recording, as a diff; empty if it does not."""
    recorded = script.recording.read_text(encoding="utf-8")
    sides = recorded.splitlines(keepends=True), transcript.splitlines(keepends=True)
    return "".join(difflib.unified_diff(*sides, f"Cassandra ({script.recording.name})", "ringlab", n=4))


def _log_in(client: Client, step: Step, keyspace: str) -> list[str]:
    """Returns the answer to a login that fails. The step's statement is then not sent."""
    if step.login:
        try:
            client.reconnect(step.login)
        except AuthenticationFailed as error:
            return ["login refused: " + str(error).partition('message="')[2].removesuffix('"')]
        client.run(f"USE {keyspace}")
    return []


def _drop_keyspaces(client: Client, script: Script) -> None:
    """Drop the script's keyspace, and those it made by adding a suffix to that name."""
    for (raw,) in client.run("SELECT keyspace_name FROM system_schema.keyspaces").rows:
        if f"{raw.decode()}_".startswith(f"{script.keyspace}_"):
            client.run(f'DROP KEYSPACE "{raw.decode()}"')


class Performer:
    """Runs steps on a client, and gives each one's answer as lines."""

    def __init__(self, client: Client) -> None:
        self._client = client
        self._queued = []

    def perform(self, step: Step) -> list[str]:
        if step.wait_s:
            time.sleep(step.wait_s)
        if step.reconnect:
            self._client.reconnect()
        if step.prepare:
            lines = self._prepare_and_bind(step)
        elif step.queue:
            lines = []
            self._queued.append((False, step.statement, []))
        else:
            lines = render(step, self._fetch(step, partial(QueryMessage, step.statement)))
        return lines + self._send_batch(step) if step.batch else lines

    def _prepare_and_bind(self, step: Step) -> list[str]:
        prepared = self._client.request(PrepareMessage(step.statement))
        lines = render(step, [prepared])
        if isinstance(prepared, ErrorMessage):
            return lines
        for values in step.bindings:
            bound = bind([marker.type for marker in prepared.bind_metadata], values)
            if step.queue:
                self._queued.append((True, prepared.query_id, bound))
            elif answer := render(step, self._fetch(step, partial(ExecuteMessage, prepared.query_id, bound))):
                lines += [f"with ({values}):", *(f"  {line}" for line in answer)]
        return lines

    def _send_batch(self, step: Step) -> list[str]:
        queued, self._queued = self._queued, []
        kind = getattr(BatchType, step.batch)
        message = BatchMessage(kind, queued, step.consistency, step.serial_consistency, next_timestamp())
        return render(step, [self._client.request(message)])

    def _fetch(self, step: Step, message: Callable) -> list[Response]:
        pages, state = [], None
        while len(pages) < MAX_PAGES:
            options = {"fetch_size": step.page_size, "paging_state": state, "timestamp": next_timestamp()}
            pages.append(self._client.request(message(step.consistency, step.serial_consistency, **options)))
            state = getattr(pages[-1], "paging_state", None)
            if state is None:
                break
        return pages
