"""From a WITH clause to a table's options."""

import re
from collections.abc import Callable
from dataclasses import replace
from typing import Any, Final

from ringlab.cql.ddl import map_options
from ringlab.cql.ddl.properties import Properties, parse_double
from ringlab.cql.spelling import literal
from ringlab.model.errors import ConfigurationError, Unsupported
from ringlab.model.schema.tables import SIZE_TIERED, TableOptions

MAX_TTL: Final = 20 * 365 * 86_400
_MIN_BLOOM_FILTER_FP_CHANCE: Final = 6.71e-05

_HONOURED = ("comment", "default_time_to_live", "gc_grace_seconds", "read_repair", "speculative_retry")
_HONOURED_IN_COMPACTION = ("min_threshold", "max_threshold", "enabled")


def table_options(properties: Properties, previous: TableOptions | None) -> TableOptions:
    """The options of a new table, or of one that had the `previous` ones."""
    properties.allow_only({*_READERS, "id", "cdc", "extensions", "auto_repair"})
    if "auto_repair" in properties:
        raise Unsupported("the table option auto_repair")
    if "cdc" in properties and properties.boolean("cdc"):
        raise Unsupported("change data capture (cdc = true)")
    if "extensions" in properties and properties.map("extensions"):
        raise Unsupported("the table option extensions")
    given = {name: read(properties, name) for name, read in _READERS.items() if name in properties}
    options = replace(previous or TableOptions(), **given)
    if previous is None and "bloom_filter_fp_chance" not in given:
        options = replace(options, bloom_filter_fp_chance=_default_fp_chance(options))
    _check_ranges(options)
    return options


def idle_option_warnings(properties: Properties, options: TableOptions) -> list[str]:
    """Names what the statement set away from its default, to no effect."""
    defaults = TableOptions(bloom_filter_fp_chance=_default_fp_chance(options))
    idle = []
    for name in properties:
        if name == "compaction":
            idle += [
                f"compaction's {key}"
                for key, value in options.compaction.items()
                if key not in _HONOURED_IN_COMPACTION and (key, value) != ("class", SIZE_TIERED)
            ]
        elif name in _READERS and name not in _HONOURED and getattr(options, name) != getattr(defaults, name):
            idle.append(name)
    return [f"These options are kept, but have no effect in ringlab: {', '.join(idle)}"] if idle else []


def _default_fp_chance(options: TableOptions) -> float:
    return 0.1 if options.compaction["class"].endswith(".LeveledCompactionStrategy") else 0.01


def _check_ranges(options: TableOptions) -> None:
    def require(name: str, holds: bool, rule: str) -> None:
        if not holds:
            raise ConfigurationError(f"{name} must be {rule} (got {literal(getattr(options, name))})")

    def at_least(name: str, least: int, shown: str = "") -> None:
        require(name, getattr(options, name) >= least, f"greater than or equal to {shown or least}")

    require(
        "bloom_filter_fp_chance",
        _MIN_BLOOM_FILTER_FP_CHANCE < options.bloom_filter_fp_chance <= 1,
        f"larger than {literal(_MIN_BLOOM_FILTER_FP_CHANCE)} and less than or equal to 1.0",
    )
    require(
        "crc_check_chance",
        0 <= options.crc_check_chance <= 1,
        "larger than or equal to 0 and smaller than or equal to 1.0",
    )
    at_least("default_time_to_live", 0)
    require(
        "default_time_to_live", options.default_time_to_live <= MAX_TTL, f"less than or equal to {MAX_TTL}"
    )
    at_least("gc_grace_seconds", 0)
    at_least("min_index_interval", 1)
    least = options.min_index_interval
    at_least("max_index_interval", least, f"min_index_interval ({least})")
    at_least("memtable_flush_period_in_ms", 0)


def _retry_policy(properties: Properties, name: str) -> str:
    text = properties.text(name)
    if text.upper() in ("ALWAYS", "NEVER", "NONE"):
        return "ALWAYS" if text.upper() == "ALWAYS" else "NEVER"
    hybrid = re.fullmatch(r"(MIN|MAX)\(([0-9.]+[a-z]+)\s*,\s*([0-9.]+[a-z]+)\)", text, re.I | re.ASCII)
    if not hybrid:
        return _threshold(text)
    try:
        percentile, fixed = sorted(map(_threshold, hybrid.groups()[1:]), key=lambda t: t.endswith("ms"))
    except ConfigurationError:
        raise ConfigurationError(_invalid_policy(text)) from None
    if percentile[-1] == fixed[-1]:
        raise ConfigurationError(
            f"{_invalid_policy(text)}: MIN()/MAX() arguments should be of different types, "
            f"but both are of type {'FIXED' if fixed.endswith('ms') else 'PERCENTILE'}"
        )
    return f"{hybrid[1].upper()}({percentile},{fixed})"


def _threshold(text: str) -> str:
    match = re.fullmatch(r"([0-9.]+)(ms|p|percentile)", text.lower())
    number = parse_double(match[1]) if match else None
    if number is None:
        raise ConfigurationError(_invalid_policy(text))
    if text.lower().endswith("ms"):
        return f"{int(min(number, 2**31 - 1))}ms"
    if not 0 < round(number, 4) < 100:
        raise ConfigurationError(
            f"Invalid value {text} for PERCENTILE option 'speculative_retry': must be between (0.0 and 100.0)"
        )
    return f"{number:.4f}".rstrip("0").rstrip(".") + "p"


def _invalid_policy(text: str) -> str:
    return f"Invalid value {text} for option 'speculative_retry'"


def _read_repair(properties: Properties, name: str) -> str:
    text = properties.text(name)
    if text.upper() not in ("BLOCKING", "NONE"):
        raise ConfigurationError(f"Invalid value {text} for option '{name}': must be BLOCKING or NONE")
    return text.upper()


def _memtable(properties: Properties, name: str) -> str:
    text = properties.text(name)
    if text != "default":  # Any other must be defined in cassandra.yaml, and ringlab has no such setting.
        raise ConfigurationError(f'Memtable configuration "{text}" not found.')
    return text


def _from_map(read: Callable[[dict[str, str]], dict[str, str]]) -> Callable[[Properties, str], object]:
    return lambda properties, name: dict(sorted(read(properties.map(name)).items()))


_READERS: Final[dict[str, Callable[[Properties, str], Any]]] = {
    "allow_auto_snapshot": Properties.boolean,
    "bloom_filter_fp_chance": Properties.double,
    "caching": _from_map(map_options.caching),
    "comment": Properties.text,
    "compaction": _from_map(map_options.compaction),
    "compression": _from_map(map_options.compression),
    "memtable": _memtable,
    "default_time_to_live": Properties.integer,
    "gc_grace_seconds": Properties.integer,
    "incremental_backups": Properties.boolean,
    "max_index_interval": Properties.integer,
    "memtable_flush_period_in_ms": Properties.integer,
    "min_index_interval": Properties.integer,
    "speculative_retry": _retry_policy,
    "additional_write_policy": _retry_policy,
    "crc_check_chance": Properties.double,
    "read_repair": _read_repair,
}
