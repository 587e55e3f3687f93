"""Column families as JSON. Bytes that are UTF-8 are written as text, and any others as {"hex": "..."}."""

import json
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from ringlab.columns.families import LONGEST_VALUE, Column, SuperColumn
from ringlab.model.cells import MAX_TTL
from ringlab.util.user_errors import UsageError

MAX_BYTES = 256 << 20
_LONGEST_NAME = 65_535
_FIELDS = {"name", "value", "timestamp", "ttl"}

FamilyRows = list[tuple[bytes, list[Column | SuperColumn]]]


def column_json(column: Column | SuperColumn) -> dict[str, Any]:
    if isinstance(column, Column):
        ttl = {} if column.ttl is None else {"ttl": column.ttl}
        return {
            "name": _bytes_json(column.name),
            "value": _bytes_json(column.value),
            "timestamp": column.timestamp,
            **ttl,
        }
    members: dict[str, Any] = {}
    for name, member in column.value.items():
        # The JSON key is only a label, made unique here. The column's real name is inside its value.
        label = shown if isinstance(shown := _bytes_json(name), str) else f"0x{name.hex()}"
        while label in members:
            label += "'"
        members[label] = column_json(member)
    return {"name": _bytes_json(column.name), "value": members}


def rows_json(rows: Mapping[bytes, Sequence[Column | SuperColumn]]) -> list[dict[str, Any]]:
    return [
        {"key": _bytes_json(key), "columns": list(map(column_json, columns))} for key, columns in rows.items()
    ]


def load_rows(path: Path) -> FamilyRows:
    """Reads what `rows_json` wrote, or the short form {key: {name: value}}. A mistake raises UsageError."""
    try:
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
        if len(data) > MAX_BYTES:
            raise ValueError(f"larger than the limit of {MAX_BYTES >> 20} MiB")
        rows = list(_rows(json.loads(data, object_pairs_hook=_without_repeats)))
        if len({type(column) for _, columns in rows for column in columns}) > 1:
            raise ValueError("it mixes columns and super columns, and a family has one kind")
    except OSError as error:
        raise UsageError(f"{path}: cannot be read: {error.strerror}") from None
    except json.JSONDecodeError as error:
        raise UsageError(f"{path}:{error.lineno}: not valid JSON: {error.msg}") from None
    except UnicodeError:
        raise UsageError(f"{path}: not UTF-8 or UTF-16 text") from None
    except RecursionError:
        raise UsageError(f"{path}: nested too deeply") from None
    except ValueError as error:
        raise UsageError(f"{path}: {error}") from None
    return rows


def _bytes_json(data: bytes) -> str | dict[str, str]:
    try:
        return data.decode()
    except UnicodeDecodeError:
        return {"hex": data.hex()}


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    members: dict[str, Any] = {}
    for name, value in pairs:
        if name in members:
            raise ValueError(f"{name[:60]!r} is given twice in one object")
        members[name] = value
    return members


def _rows(document: object) -> Iterator[tuple[bytes, list[Column | SuperColumn]]]:
    if isinstance(document, dict):
        document = [{"key": key, "columns": columns} for key, columns in document.items()]
    if not isinstance(document, list):
        raise ValueError("expected a list of rows, or an object of rows by key")
    for number, row in enumerate(document, start=1):
        if not isinstance(row, dict) or row.keys() != {"key", "columns"}:
            raise ValueError(f'row {number}: expected {{"key": ..., "columns": ...}}')
        where = f"row {str(row['key'])[:60]!r}"
        if not (key := _bytes(row["key"], where, _LONGEST_NAME)):
            raise ValueError(f"row {number}: a key must not be empty")
        yield key, _columns(row["columns"], where, nested=False)


def _columns(written: object, where: str, nested: bool) -> list[Column | SuperColumn]:
    if isinstance(written, dict):
        labelled = written.items()
        written = [
            value if _is_long_form(value) else {"name": label, "value": value} for label, value in labelled
        ]
        for (label, _), column in zip(labelled, written, strict=True):
            if isinstance(column["name"], str) and label.rstrip("'") != column["name"].rstrip("'"):
                raise ValueError(f"{where}: the column under {label[:60]!r} has another name")
    if not isinstance(written, list):
        raise ValueError(f"{where}: expected a list of columns, or an object of them by name")
    columns = [_column(each, where, nested) for each in written]
    for name, count in Counter(column.name for column in columns).most_common(1):
        if count > 1:
            raise ValueError(f"{where}: column {str(_bytes_json(name))[:60]!r} is given twice")
    return columns


def _is_long_form(written: object) -> bool:
    """Returns whether this is a column written with its fields, rather than a value in the short form.

    A short super column with columns called `name` and `value` has the same keys, but holds only text.
    """
    if not isinstance(written, dict) or not {"name", "value"} <= written.keys() <= _FIELDS:
        return False
    numbers = any(not isinstance(written.get(field, ""), str) for field in ("timestamp", "ttl"))
    return numbers or (isinstance(written["value"], dict) and not _is_hex(written["value"]))


def _is_hex(written: object) -> bool:
    return isinstance(written, dict) and written.keys() == {"hex"} and isinstance(written["hex"], str)


def _column(written: object, where: str, nested: bool) -> Column | SuperColumn:
    if not isinstance(written, dict) or not {"name", "value"} <= written.keys() <= _FIELDS:
        raise ValueError(f'{where}: a column has "name" and "value", and may have "timestamp" and "ttl"')
    where += f", column {str(written['name'])[:60]!r}"
    name, value = _bytes(written["name"], where, _LONGEST_NAME), written["value"]
    if isinstance(value, dict | list) and not _is_hex(value) and not nested:
        if len(written) > 2:
            raise ValueError(f"{where}: a super column has no timestamp or ttl of its own")
        members: list[Any] = _columns(value, where, nested=True)
        return SuperColumn(name, {member.name: member for member in members})
    timestamp = _number(written, "timestamp", where, -(2**63) + 1, 2**63 - 1)
    return Column(
        name, _bytes(value, where, LONGEST_VALUE), timestamp, _number(written, "ttl", where, 0, MAX_TTL)
    )


def _bytes(written: Any, where: str, longest: int) -> bytes:
    if not isinstance(written, str) and not _is_hex(written):
        raise ValueError(
            f'{where}: expected text in quotes or {{"hex": "..."}}, found {json.dumps(written)[:60]}'
        )
    try:
        data = written.encode() if isinstance(written, str) else bytes.fromhex(written["hex"])
    except ValueError:
        raise ValueError(f"{where}: {json.dumps(written)[:60]} is neither valid text nor valid hex") from None
    if len(data) > longest:
        raise ValueError(f"{where}: longer than the limit of {longest:,} bytes")
    return data


def _number(written: dict[str, Any], field: str, where: str, least: int, most: int) -> int | None:
    number = written.get(field)
    if number is not None and (type(number) is not int or not least <= number <= most):
        raise ValueError(f"{where}: its {field} must be a whole number from {least} to {most}")
    return number
