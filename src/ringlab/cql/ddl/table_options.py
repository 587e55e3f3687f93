"""Reads a table's options from a WITH clause, led by the declarations in `model.schema.table_options`."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, Final

from ringlab.cql.ddl.properties import Properties
from ringlab.cql.spelling import literal
from ringlab.model.errors import ConfigurationError, Unsupported
from ringlab.model.schema import map_options
from ringlab.model.schema.compaction_options import compaction_options
from ringlab.model.schema.table_options import (
    DEFAULT_OPTIONS,
    TABLE_OPTIONS,
    TEXT_MAP,
    TableOptions,
    in_describe_order,
)
from ringlab.model.settings import Settings
from ringlab.model.types import BOOLEAN, DOUBLE, INT, TEXT, CqlType

_READERS: Final[dict[CqlType, Callable[[Properties, str], object]]] = {
    BOOLEAN: Properties.boolean,
    DOUBLE: Properties.double,
    INT: Properties.integer,
    TEXT: Properties.text,
    TEXT_MAP: Properties.map,
}


def _ending_with(last: Sequence[str]) -> list[str]:
    return [*in_describe_order(TABLE_OPTIONS.keys() - last), *last]


# Of several mistakes in one statement, these orders make ringlab report the one that Cassandra reports.
_READING_ORDER: Final = _ending_with(
    ["speculative_retry", "additional_write_policy", "crc_check_chance", "read_repair"]
)
_LIMITS_ORDER: Final = _ending_with(["max_index_interval", "memtable_flush_period_in_ms"])


def table_options(properties: Properties, previous: TableOptions | None) -> TableOptions:
    """Returns the options of a new table, or the new options of a table that had the `previous` ones."""
    properties.allow_only({*TABLE_OPTIONS, "id", "cdc", "extensions", "auto_repair"})
    if "auto_repair" in properties:
        raise Unsupported("the table option auto_repair")
    if "cdc" in properties and properties.boolean("cdc"):
        raise Unsupported("change data capture (cdc = true)")
    if "extensions" in properties and properties.map("extensions"):
        raise Unsupported("the table option extensions")
    given: dict[str, Any] = {name: _read(properties, name) for name in _READING_ORDER if name in properties}
    options = replace(previous or DEFAULT_OPTIONS, **given)
    if previous is None and "bloom_filter_fp_chance" not in given:
        options = replace(options, bloom_filter_fp_chance=_default_fp_chance(options))
    _check_limits(options)
    return options


def no_effect_warnings(properties: Properties, options: TableOptions) -> list[str]:
    """Warns of the options that the statement set away from their defaults, and that ringlab ignores."""
    defaults = TableOptions(bloom_filter_fp_chance=_default_fp_chance(options))
    ignored = []
    for name in filter(TABLE_OPTIONS.__contains__, properties):
        option, value, default = TABLE_OPTIONS[name], getattr(options, name), getattr(defaults, name)
        if option.ignored_keys:
            ignored += [f"{name}'s {key}" for key in option.ignored_keys(value)]
        elif not option.honoured and value != default:
            ignored.append(name)
    return [f"These options are kept, but have no effect in ringlab: {', '.join(ignored)}"] if ignored else []


def check_against_settings(properties: Properties, settings: Settings) -> None:
    """Refuses to drop expired SSTables unsafely, unless the node allows it. Only this strategy complains."""
    if "compaction" in properties and not settings.allow_unsafe_aggressive_sstable_expiration:
        options = compaction_options(map_options.compaction(properties.map("compaction")))
        if options.unsafe_aggressive_sstable_expiration and options.strategy == "TimeWindow":
            raise ConfigurationError(
                "unsafe_aggressive_sstable_expiration is requested but not allowed, start the cluster with "
                "the setting allow_unsafe_aggressive_sstable_expiration: true to allow it"
            )


def _read(properties: Properties, name: str) -> object:
    option = TABLE_OPTIONS[name]
    value = option.normalise(_READERS[option.type](properties, name))
    return dict(sorted(value.items())) if isinstance(value, dict) else value


def _default_fp_chance(options: TableOptions) -> float:
    return 0.1 if options.compaction["class"].endswith(".LeveledCompactionStrategy") else 0.01


def _check_limits(options: TableOptions) -> None:
    for name in _LIMITS_ORDER:
        value = getattr(options, name)
        for limit in TABLE_OPTIONS[name].limits:
            if not limit.holds(value, options):
                wording = limit.wording.format_map(vars(options))
                raise ConfigurationError(f"{name} must be {wording} (got {literal(value)})")
