"""Run a script in a fresh keyspace, and write down everything the server says."""

import difflib
import time
from collections.abc import Callable, Sequence
from contextlib import closing
from functools import partial

from cassandra.protocol import ErrorMessage, ExecuteMessage, PrepareMessage, QueryMessage
from cassandra.timestamps import MonotonicTimestampGenerator

from tests.referee.client import Client, Response
from tests.referee.render import render
from tests.referee.script import Script, Step
from tests.referee.values import bind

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
    with closing(Client(addresses, port)) as client:
        _drop_keyspaces(client, script)
        client.run(f"CREATE KEYSPACE {script.keyspace} WITH replication = {REPLICATION}")
        client.run(f"USE {script.keyspace}")
        for step in steps:
            try:
                answer = _perform(client, step)
            except Exception as error:
                error.add_note(f"in {script.path.name}: {step.statement}")
                raise
            lines += step.source + [f"  > {line}".rstrip() for line in answer]
            if after_create and step.statement.upper().startswith("CREATE"):
                after_create(client, script.keyspace)
        _drop_keyspaces(client, script)
    return "\n".join(lines) + "\n"


def differences(script: Script, transcript: str) -> str:
    """How a transcript departs from the recording, as a diff; empty if it does not."""
    recorded = script.recording.read_text(encoding="utf-8")
    sides = recorded.splitlines(keepends=True), transcript.splitlines(keepends=True)
    return "".join(difflib.unified_diff(*sides, f"Cassandra ({script.recording.name})", "ringlab", n=4))


def _drop_keyspaces(client: Client, script: Script) -> None:
    """Drop the script's keyspace, and those it made by adding a suffix to that name."""
    for (raw,) in client.run("SELECT keyspace_name FROM system_schema.keyspaces").rows:
        if f"{raw.decode()}_".startswith(f"{script.keyspace}_"):
            client.run(f'DROP KEYSPACE "{raw.decode()}"')


def _perform(client: Client, step: Step) -> list[str]:
    time.sleep(step.wait_s)
    if step.reconnect:
        client.reconnect()
    if not step.prepare:
        return render(step, _fetch(client, step, partial(QueryMessage, step.statement)))
    prepared = client.request(PrepareMessage(step.statement))
    lines = render(step, [prepared])
    if not isinstance(prepared, ErrorMessage):
        for values in step.bindings:
            bound = bind([marker.type for marker in prepared.bind_metadata], values)
            pages = _fetch(client, step, partial(ExecuteMessage, prepared.query_id, bound))
            if answer := render(step, pages):
                lines += [f"with ({values}):", *(f"  {line}" for line in answer)]
    return lines


def _fetch(client: Client, step: Step, message: Callable) -> list[Response]:
    pages, state = [], None
    while len(pages) < MAX_PAGES:
        options = {"fetch_size": step.page_size, "paging_state": state, "timestamp": next_timestamp()}
        pages.append(client.request(message(step.consistency, **options)))
        state = getattr(pages[-1], "paging_state", None)
        if state is None:
            break
    return pages
