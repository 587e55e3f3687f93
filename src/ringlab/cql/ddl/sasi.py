"""Checks the definition of a SASI index. Like Cassandra, it lets options that it does not know pass."""

import re
from typing import Final

from ringlab.model.errors import ConfigurationError, InvalidRequest, Unsupported
from ringlab.model.schema.sasi import ANALYZER_PACKAGE, ANALYZERS, MODES, Sasi
from ringlab.model.schema.tables import ColumnMetadata, Index, Table
from ringlab.model.settings import Settings

_FLUSH_MEMORY: Final = "max_compaction_flush_memory_in_mb"
_WARNING: Final = "SASI indexes are experimental and are not recommended for production use."


def check_enabled(settings: Settings) -> None:
    if not settings.sasi_indexes_enabled:
        raise InvalidRequest("SASI indexes are disabled. Enable in cassandra.yaml to use.")


def check_columns(columns: list[str]) -> None:
    if len(columns) != 1:
        raise ConfigurationError(f"failed to retrieve target column for: {', '.join(columns)}")


def check(index: Index, sasi: Sasi, table: Table) -> list[str]:
    """Refuses an index that Cassandra would refuse, and returns the warnings for the client."""
    column = table.columns[index.column]
    if column.type.multi_cell:
        raise ConfigurationError("complex columns are not yet supported by SASI")
    if column.kind == "partition_key":
        raise ConfigurationError("partition key columns are not yet supported by SASI")
    if "analyzer_class" in index.options:
        _check_analyzer_class(index, sasi, column)
    if sasi.mode not in MODES:
        raise ConfigurationError(f"Incorrect index mode: {index.options['mode']}")
    if not re.fullmatch(r"[+-]?[0-9]{1,18}", memory := index.options.get(_FLUSH_MEMORY, "0")):
        raise ConfigurationError(f"{_FLUSH_MEMORY} must be a whole number, not '{memory:.60}'")
    if sasi.is_on("is_literal", default=sasi.is_text) != sasi.is_text:
        raise Unsupported("a SASI index whose is_literal differs from its column's type")
    if sasi.mode == "SPARSE" and sasi.is_text:
        raise ConfigurationError("SPARSE mode is only supported on non-literal columns.")
    if sasi.mode == "SPARSE" and sasi.is_analyzed:
        raise ConfigurationError("SPARSE mode doesn't support analyzers.")
    _check_analyzer_options(index, sasi)
    return [_WARNING]


def _check_analyzer_class(index: Index, sasi: Sasi, column: ColumnMetadata) -> None:
    given = index.options["analyzer_class"]
    name = given.removeprefix(ANALYZER_PACKAGE)
    if name == given and "." in given:
        raise Unsupported(f"the SASI analyzer {given}")
    if name == given or name not in ANALYZERS:
        raise ConfigurationError(f"Unable to find analyzer class '{given}'")
    if name != "NoOpAnalyzer" and not sasi.is_text:
        raise ConfigurationError(f"{name} does not support type {column.type.name}")
    normalises = index.options.keys() & {"normalize_lowercase", "normalize_uppercase"}
    if name == "NonTokenizingAnalyzer" and normalises and "case_sensitive" in index.options:
        raise ConfigurationError(
            "case_sensitive option cannot be specified together with either normalize_lowercase or "
            "normalize_uppercase"
        )


def _check_analyzer_options(index: Index, sasi: Sasi) -> None:
    """Cassandra finds these mistakes only once it has changed the schema, and then fails."""
    if sasi.analyzer == "DelimiterAnalyzer" and len(delimiter := index.options.get("delimiter", ",")) != 1:
        raise ConfigurationError(f"Only single character delimiters supported, was {delimiter}")
    prefix = {"NonTokenizingAnalyzer": "", "StandardAnalyzer": "tokenization_"}.get(sasi.analyzer)
    if prefix is not None and all(sasi.is_on(f"{prefix}normalize_{case}case") for case in ("lower", "upper")):
        raise ConfigurationError(
            "Options to normalize terms cannot be both uppercase and lowercase at the same time"
        )
    if sasi.analyzer == "StandardAnalyzer" and sasi.is_on("tokenization_skip_stop_words"):
        raise Unsupported("the SASI option tokenization_skip_stop_words")
