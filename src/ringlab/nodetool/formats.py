"""Spells sizes, numbers, times and tables as nodetool's Java does."""

import json
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime, timedelta
from itertools import zip_longest
from math import isnan, nan

import yaml

from ringlab.util.user_errors import UsageError

_UNITS = ("KiB", "MiB", "GiB", "TiB")


def _scaled(size: int) -> tuple[float, str]:
    power = min(max(size.bit_length() - 1, 0) // 10, len(_UNITS))
    return size / 1024**power, _UNITS[power - 1] if power else ""


def file_size(size: int) -> str:
    """Such as `12 bytes` or `1.5 KiB`."""
    amount, unit = _scaled(size)
    return f"{amount:.2f}".rstrip("0").rstrip(".") + f" {unit or 'bytes'}"


def memory_size(size: int) -> str:
    """Such as `12B` or `1.500KiB`."""
    amount, unit = _scaled(size)
    return f"{amount:.3f}{unit}" if unit else f"{size}B"


def decimal(number: float, places: int | None = None) -> str:
    if isnan(number):
        return "NaN"
    return repr(float(number)) if places is None else f"{number:.{places}f}"


def ratio(part: float, whole: float, of_nothing: float = nan) -> float:
    return part / whole if whole else of_nothing


def boolean(value: bool) -> str:
    return str(value).lower()


def listed(items: Iterable[object]) -> str:
    return f"[{', '.join(map(str, items))}]"


def moment(time_us: int) -> datetime:
    return datetime.fromtimestamp(0, UTC) + timedelta(microseconds=time_us)


def aligned(rows: Sequence[Sequence[object]], gap: str = " ") -> list[str]:
    """Pads every cell to its column's width, including the last of a row and those that a row lacks."""
    columns = [[str(cell) for cell in column] for column in zip_longest(*rows, fillvalue="")]
    widths = [max(map(len, column)) for column in columns]
    return [gap.join(map(str.ljust, cells, widths)) for cells in zip(*columns, strict=True)]


def document(value: object, format: str) -> str:
    """The output of `--format`."""
    if format not in ("json", "yaml"):
        raise UsageError("arguments for -F are json,yaml only.")
    return (
        json.dumps(value, indent=2, separators=(",", " : "))
        if format == "json"
        else yaml.safe_dump(value, sort_keys=False)
    )
