"""Checks the table options that are maps: `compaction`, `compression` and `caching`.

The function of each name returns its map as Cassandra shows it, with defaults filled in.
"""

import math
import re
from collections.abc import Callable

from ringlab.model.errors import ConfigurationError
from ringlab.model.types.java import java_double
from ringlab.model.types.numbers import parse_double, parse_integer

# A rule takes a sub-option's name and value, and returns what is wrong with it, or None.
_Rule = Callable[[str, str], str | None]


def _integer(least: float = -math.inf, complaint: str = "", bits: int = 64) -> _Rule:
    def rule(key: str, value: str) -> str | None:
        number = parse_integer(value, bits)
        if number is None:
            return f"{value} is not a parsable int (base10) for {key}"
        return complaint.format(key=key, value=number) if number < least else None

    return rule


def _fraction(key: str, value: str) -> str | None:
    number = parse_double(value)
    if number is None:
        return f"{value} is not a parsable int (base10) for {key}"
    return f"{key} must be greater than 0, but was {number:f}" if number < 0 else None


def _float(key: str, value: str) -> str | None:
    return f"{value} is not a parsable float for {key}" if parse_double(value) is None else None


def _matching(pattern: str, complaint: str = "{value} is not valid for {key}") -> _Rule:
    return lambda key, value: None if re.fullmatch(pattern, value) else complaint.format(key=key, value=value)


def _threshold(key: str, value: str) -> str | None:
    if value.isdigit() and len(value) <= 10 and parse_integer(value, 32) is not None:
        return None
    return f"Invalid value {value} for '{key}' compaction sub-option - must be an integer"


def bytes_in(size: str) -> float | None:
    """Returns the bytes in a size such as `100MiB` or `1.5 GB`, or None if the text is no size."""
    match = re.fullmatch(r"([+-]?\d+(?:\.\d+)?(?:[eE][+-]?\d+)?)\s*(?:([KMGTPE])(i?))?B", size, re.ASCII)
    if not match:
        return None
    power = "KMGTPE".index(match[2]) + 1 if match[2] else 0
    return float(match[1]) * (1024.0 if match[3] else 1000.0) ** power


def _size(least: int) -> _Rule:
    def rule(key: str, value: str) -> str | None:
        size = bytes_in(value)
        if size is None or size >= 2**63:
            return f"{value} is not a valid size in bytes for {key}"
        return f"{key} {value} is not acceptable, size must be at least {least}B" if size < least else None

    return rule


def _growth(key: str, value: str) -> str | None:
    number, most = parse_double(value.strip().removesuffix("%")), 100 if "%" in value else 1
    return None if number is not None and 0 <= number <= most else f"{key} {value} must be between 0 and 1"


def _scaling(key: str, value: str) -> str | None:
    for part in map(str.strip, value.split(",")):
        match = re.fullmatch(r"N|([LT](?=\d))?([+-]?\d+)", part, re.ASCII)
        if not match or (number := parse_integer(match[2] or "0", 32)) is None:
            return f"Scaling parameter {part} must match N|L[0-9]+|T[0-9]+|[+-]?[0-9]+"
        if match[1] and number < 2:
            return f"Fan factor cannot be lower than 2 in {part}"
    return None


def _zstd_level(key: str, value: str) -> str | None:
    level = parse_integer(value, 32)
    return None if level is not None and -(1 << 17) <= level <= 22 else f"{value} is not valid for {key}"


_TRUTH = "(?i:true|false)"
_boolean = _matching(_TRUTH, "'{key}' should either be 'true' or 'false', not {value}")
_POSITIVE = "{key} must be larger than 0, but was {value}"
_positive = _integer(1, _POSITIVE, bits=32)
_not_negative = _integer(0, "{key} must not be negative, but was {value}")

_ANY_COMPACTION = {
    "enabled": _matching(_TRUTH, "enabled should either be 'true' or 'false', not {value}"),
    "log_all": _boolean,
    "only_purge_repaired_tombstones": _boolean,
    "provide_overlapping_tombstones": _matching(
        "(?i:NONE|ROW|CELL)",
        "Invalid value {value} for '{key}' compaction sub-option - "
        "must be one of the following [NONE, ROW, CELL].",
    ),
    "tombstone_compaction_interval": _integer(0, "{key} must be greater than 0, but was {value}"),
    "tombstone_threshold": _fraction,
    "unchecked_tombstone_compaction": _matching(
        _TRUTH, "'{key}' should be either 'true' or 'false', not '{value}'"
    ),
}
_TIERED = {
    **_ANY_COMPACTION,
    "bucket_high": _float,
    "bucket_low": _float,
    "max_threshold": _threshold,
    "min_threshold": _threshold,
    "min_sstable_size": _integer(0, "{key} must be non negative: {value}"),
}
_COMPACTION_CLASSES: dict[str, dict[str, _Rule]] = {
    "SizeTieredCompactionStrategy": _TIERED,
    "LeveledCompactionStrategy": {
        **_TIERED,
        "fanout_size": _positive,
        "single_sstable_uplevel": _matching("(?s:.*)"),  # Cassandra takes any other text for false.
        "sstable_size_in_mb": _positive,
    },
    "TimeWindowCompactionStrategy": {
        **_TIERED,
        "compaction_window_size": _integer(1, "{value} must be greater than 1 for {key}", bits=32),
        "compaction_window_unit": _matching("MINUTES|HOURS|DAYS"),
        "expired_sstable_check_frequency_seconds": _not_negative,
        "timestamp_resolution": _matching("(MILLI|MICRO|NANO)?SECONDS"),
        "unsafe_aggressive_sstable_expiration": _boolean,
    },
    "UnifiedCompactionStrategy": {
        **_ANY_COMPACTION,
        "base_shard_count": _positive,
        "expired_sstable_check_frequency_seconds": _integer(1, _POSITIVE),
        "flush_size_override": _size(1 << 20),
        "max_sstables_to_compact": _integer(bits=32),
        "min_sstable_size": _size(0),
        "overlap_inclusion_method": _matching("(?i:NONE|SINGLE|TRANSITIVE)"),
        "scaling_parameters": _scaling,
        "sstable_growth": _growth,
        "target_sstable_size": _size(1 << 20),
        "unsafe_aggressive_sstable_expiration": _boolean,
    },
}

_COMPRESSORS: dict[str, dict[str, _Rule]] = {
    "LZ4Compressor": {
        "lz4_compressor_type": _matching("fast|high"),
        "lz4_high_compressor_level": _matching("[1-9]|1[0-7]"),
    },
    "ZstdCompressor": {"compression_level": _zstd_level},
    "SnappyCompressor": {},
    "DeflateCompressor": {},
    "NoopCompressor": {},
}


def _check(options: dict[str, str], rules: dict[str, _Rule]) -> list[str]:
    """Applies the rules, and returns the names of the sub-options that have no rule."""
    for key, value in options.items():
        if key in rules and (complaint := rules[key](key, value)):
            raise ConfigurationError(complaint)
    return [key for key in options if key not in rules]


def _class_names(name: str, package: str) -> tuple[str, str]:
    """Returns a Java class's name with its package, and without it."""
    full_name = name if "." in name else f"{package}.{name}"
    return full_name, full_name.removeprefix(f"{package}.")


def compaction(options: dict[str, str]) -> dict[str, str]:
    if "class" not in options:
        raise ConfigurationError("Missing sub-option 'class' for the 'compaction' option")
    full_name, name = _class_names(options.pop("class"), "org.apache.cassandra.db.compaction")
    if name not in _COMPACTION_CLASSES:
        raise ConfigurationError(f"Unable to find compaction strategy class '{full_name}'")
    if unknown := _check(options, _COMPACTION_CLASSES[name]):
        raise ConfigurationError(f"Properties specified [{', '.join(unknown)}] are not understood by {name}")
    low, high = (parse_double(options.get(key, "")) for key in ("bucket_low", "bucket_high"))
    low, high = 0.5 if low is None else low, 1.5 if high is None else high
    if high <= low:
        raise ConfigurationError(
            f"bucket_high value ({java_double(high)}) is less than or equal to "
            f"the bucket_low value ({java_double(low)})"
        )
    if name == "LeveledCompactionStrategy":
        _check_last_level(int(options.get("sstable_size_in_mb", 1)), int(options.get("fanout_size", 10)))
    if name == "UnifiedCompactionStrategy" and "min_sstable_size" in options:
        _check_sstable_sizes(options["min_sstable_size"], options.get("target_sstable_size", "1GiB"))
    if "min_threshold" in _COMPACTION_CLASSES[name]:
        options = {"max_threshold": "32", "min_threshold": "4"} | options
        _check_thresholds(int(options["min_threshold"]), int(options["max_threshold"]))
    return {"class": full_name} | options


def _check_last_level(megabytes: int, fanout: int) -> None:
    """Refuses sizes that overflow at the ninth level. Each level is `fanout` times the one before."""
    if (size := (megabytes << 20) * fanout**8) >= 2**63:
        raise ConfigurationError(
            f"At most {2**63 - 1} bytes may be in a compaction level; "
            f"your maxSSTableSize must be absurdly high to compute {size}"
        )


def _check_sstable_sizes(least: str, target: str) -> None:
    if (bytes_in(least) or 0) >= (bytes_in(target) or 0) * math.sqrt(0.5):
        raise ConfigurationError(
            f"Invalid configuration, min_sstable_size ({least}) should be less than 70% of "
            f"the targetSSTableSize ({target})"
        )


def _check_thresholds(least: int, most: int) -> None:
    if not (least and most):
        raise ConfigurationError(
            "Disabling compaction by setting compaction thresholds to 0 has been removed, "
            "set the compaction option 'enabled' to false instead."
        )
    if least < 2:
        raise ConfigurationError(f"Min compaction threshold cannot be less than 2 (got {least})")
    if least > most:
        raise ConfigurationError(
            f"Min compaction threshold (got {least}) cannot be greater than "
            f"max compaction threshold (got {most})"
        )


def compression(options: dict[str, str]) -> dict[str, str]:
    if not options or options.get("enabled", "true").lower() != "true":
        if len(options) > 1:
            raise ConfigurationError(
                "If the 'enabled' option is set to false no other options must be specified"
            )
        return {"enabled": "false"}
    options.pop("enabled", None)
    if "class" not in options:
        raise ConfigurationError("Missing sub-option 'class' for the 'compression' option.")
    if not options["class"]:
        raise ConfigurationError(
            "The 'class' option must not be empty. To disable compression use 'enabled' : false"
        )
    full_name, name = _class_names(options.pop("class"), "org.apache.cassandra.io.compress")
    shown = {"class": full_name, "chunk_length_in_kb": _chunk_length(options.pop("chunk_length_in_kb", "16"))}
    ratio = parse_double(options.pop("min_compress_ratio", "0"))
    if ratio is None or not (ratio == 0 or ratio >= 1):
        raise ConfigurationError("min_compress_ratio can either be 0 or greater than or equal to 1")
    if ratio:
        shown["min_compress_ratio"] = java_double(ratio)
    if name not in _COMPRESSORS:
        raise ConfigurationError(f"Could not create Compression for type {full_name}")
    if unknown := _check(options, _COMPRESSORS[name]):
        raise ConfigurationError(f"Unknown compression options {unknown[0]}")
    return shown | options


def _chunk_length(text: str) -> str:
    kilobytes = parse_integer(text, 32)
    if kilobytes is None:
        raise ConfigurationError("Invalid value for chunk_length_in_kb")
    if kilobytes >= 2**21:
        raise ConfigurationError(f"Value of chunk_length_in_kb is too large ({kilobytes})")
    if kilobytes <= 0:
        raise ConfigurationError("Invalid negative or null chunk_length_in_kb")
    if kilobytes.bit_count() != 1:
        raise ConfigurationError("chunk_length_in_kb must be a power of 2")
    return str(kilobytes)


def caching(options: dict[str, str]) -> dict[str, str]:
    keys, rows = options.pop("keys", "NONE"), options.pop("rows_per_partition", "NONE")
    if keys.upper() not in ("ALL", "NONE"):
        raise ConfigurationError(
            f"Invalid value '{keys}' for caching sub-option 'keys': only 'ALL' and 'NONE' are allowed"
        )
    if rows.isdigit() and (number := parse_integer(rows, 32)) is not None:
        rows = {0: "NONE", 2**31 - 1: "ALL"}.get(number, str(number))
    elif rows.upper() not in ("ALL", "NONE"):
        raise ConfigurationError(
            f"Invalid value '{rows}' for caching sub-option 'rows_per_partition': "
            "only 'ALL', 'NONE', and integer values are allowed"
        )
    if options:
        raise ConfigurationError(
            f"Invalid caching sub-options [{', '.join(options)}]: "
            "only 'keys' and 'rows_per_partition' are allowed"
        )
    return {"keys": keys.upper(), "rows_per_partition": rows.upper()}
