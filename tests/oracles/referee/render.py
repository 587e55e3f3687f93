"""The server's responses as lines of a transcript."""

import re

from cassandra import ConsistencyLevel
from cassandra.protocol import (
    RESULT_KIND_PREPARED,
    RESULT_KIND_ROWS,
    RESULT_KIND_SCHEMA_CHANGE,
    RESULT_KIND_SET_KEYSPACE,
    ErrorMessage,
    SyntaxException,
)

from tests.oracles.referee.client import Response
from tests.oracles.referee.script import Step
from tests.oracles.referee.values import show, type_name

VARIES = "<varies>"
ESCAPED_NEWLINE = re.compile(r"(?<!\\)\\n")

# Cassandra lists a function's signatures in the order of a hash table.
SIGNATURES = r"(?<=signatures: ).*(?=\))"

# Cassandra names these functions, for each type, by whichever spelling it met first since it started.
JSON_FUNCTION = re.compile(r"(?:(?<=system\.)|(?<=function: '))(to|from)json\b")

# Cassandra gives this advice once a connection, so it belongs to no one statement.
USE_ADVICE = "`USE <keyspace>` with prepared statements"


def render(step: Step, pages: list[Response]) -> list[str]:
    """One request's answer. All but a paged SELECT have a single page."""
    # A server need not know that a full page was the last.
    if len(pages) > 1 and getattr(pages[-1], "rows", None) == []:
        pages = pages[:-1]
    lines = []
    for number, page in enumerate(pages, start=1):
        if number > 1:
            lines.append(f"(page {number})")
        warnings = () if step.quiet else page.warnings or ()
        lines += [f"warning: {warning}" for warning in warnings if USE_ADVICE not in warning]
        if isinstance(page, ErrorMessage):
            lines += _error(step, page)
        else:
            lines += _result(step, page, heading=number == 1)
    for pattern in [SIGNATURES, *step.hidden_patterns]:
        lines = [re.sub(pattern, VARIES, line) for line in lines]
    return [JSON_FUNCTION.sub(r"\1_json", line) for line in lines]


def _error(step: Step, error: ErrorMessage) -> list[str]:
    code = f"error 0x{error.code:04x}"
    detail = step.error_detail or ("code" if isinstance(error, SyntaxException) else "message")
    if detail == "code":
        return [code]
    fields = [
        f"{name}: {ConsistencyLevel.value_to_name[value] if name == 'consistency' else repr(value)}"
        for name, value in (error.info or {}).items()
    ]
    return [*f"{code}: {error.message}".split("\n"), *fields]


def _result(step: Step, result: Response, heading: bool) -> list[str]:
    if result.kind == RESULT_KIND_ROWS:
        rows = [line for row in result.rows for line in _row(step, result.column_metadata, row)]
        return [_columns(result.column_metadata), *(rows or ["(no rows)"])] if heading else rows
    if result.kind == RESULT_KIND_PREPARED:
        return [
            f"markers: {_columns(result.bind_metadata)}",
            f"routing key: {result.pk_indexes}",
            f"result: {_columns(result.column_metadata)}",
        ]
    if result.kind == RESULT_KIND_SCHEMA_CHANGE:
        event = result.schema_change_event
        target = ".".join(event[part] for part in ("keyspace", "table", "type") if part in event)
        return [f"{event['change_type']} {event['target_type']} {target}"]
    if result.kind == RESULT_KIND_SET_KEYSPACE:
        return [f"using {result.new_keyspace}"]
    return []


def _columns(columns: list[tuple] | None) -> str:
    return " | ".join(f"{name} {type_name(kind)}" for _, _, name, kind in columns or ()) or "none"


def _row(step: Step, columns: list[tuple], row: list[bytes | None]) -> list[str]:
    cells = []
    for (_, _, name, kind), raw in zip(columns, row, strict=True):
        if raw is not None and name in step.masked_columns:
            cells.append(f"<{len(raw)} bytes>")
        elif raw is not None and name in step.rounded_columns:
            cells.append(f"about {round(int(show(kind, raw)), -2)}")
        else:
            # A long text, such as DESCRIBE's, reads and diffs best line by line.
            cells.append(ESCAPED_NEWLINE.sub("\\g<0>\n", show(kind, raw)))
    return " | ".join(cells).split("\n")
