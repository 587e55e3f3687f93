"""Gives one query its verdict."""

import re
import unicodedata
from collections.abc import Iterator

from msgspec.structs import replace

from ringlab.cql.parse.lexer import spans
from ringlab.cql.parse.statements import Grammar
from ringlab.cql.parse.syntax import (
    BatchStatement,
    DeleteStatement,
    FunctionCall,
    SelectStatement,
    UseStatement,
)
from ringlab.cql.planner import check
from ringlab.cql.select.statement import Select
from ringlab.model.errors import CqlSyntaxError, RequestError, Unsupported
from ringlab.model.schema.tables import Table
from ringlab.modelling.data_model import DataModel
from ringlab.modelling.queries import side_effects
from ringlab.modelling.queries.reach import ClientOptions, WrongLevel, reach_of
from ringlab.modelling.queries.reasons import why_it_filters, why_it_is_refused
from ringlab.modelling.queries.remedies import RemedyFinder
from ringlab.modelling.queries.samples import nodes_in
from ringlab.modelling.queries.trial import (
    WHOLE_RING,
    DataStatement,
    QueryTrial,
    ReadTrial,
    WriteTrial,
    try_query,
)
from ringlab.modelling.queries.verdict import QueryVerdict
from ringlab.modelling.scripts import ScriptStatement
from ringlab.util.text import counted, suggestion

_PYTHON_MARKER = re.compile(r"""('(?:[^']|'')*+'|"[^"]*+"|\$\$.*?\$\$)|%s\b|%\((\w+)\)s""", re.DOTALL)
_SPACE_OR_COMMENT = re.compile(r"\s|--|//|/\*")
_REFUSED = "Cassandra refuses it."


class QueryJudge:
    """Judges queries against one model."""

    def __init__(self, model: DataModel) -> None:
        self._model = model
        self._finder = RemedyFinder(model)

    def verdict(self, written: ScriptStatement, keyspace: str | None, client: ClientOptions) -> QueryVerdict:
        """Raises UsageError if ringlab cannot tell what Cassandra would do."""
        verdict = QueryVerdict(
            query=_without_last_comment(written.text),
            place=written.place,
            writes=written.verb in ("BEGIN", "DELETE", "INSERT", "TRUNCATE", "UPDATE"),
            consistency=client.consistency.name,
            reads="refused",
            summary=_REFUSED,
        )
        try:
            statement = _parse(written.text)
        except Unsupported as error:
            raise written.mistake(error) from None
        except RequestError as error:
            return replace(verdict, error=str(error), why=[_why_no_cql(written.text)])
        for call in nodes_in(statement):
            if isinstance(call, FunctionCall) and call.name in self._model.reader.functions:
                raise written.mistake(Unsupported(f"user-defined functions, such as {call.name}"))
        keyspace = keyspace or self._keyspace_of(statement, written)
        try:
            trial = try_query(statement, keyspace, self._model.schema, self._model.settings)
            return self._accepted(verdict, statement, trial, client)
        except Unsupported as error:
            raise written.mistake(error) from None
        except WrongLevel as error:
            return replace(verdict, summary=f"It fails at {verdict.consistency}.", why=[str(error)])
        except RequestError as error:
            return self._refused(replace(verdict, error=str(error)), statement, keyspace)

    def _keyspace_of(self, statement: DataStatement, written: ScriptStatement) -> str:
        """With no USE, a table is looked for in every keyspace."""
        parts = statement.statements if isinstance(statement, BatchStatement) else [statement]
        bare = [each.table.name for each in parts if each.table.keyspace is None]
        homes = [each.name for each in self._model.schema.user_keyspaces if bare and bare[0] in each.tables]
        if len(homes) > 1:
            raise written.mistake(f"{' and '.join(homes)} have a table {bare[0]}; add USE, or --keyspace")
        return homes[0] if homes else self._model.tables[0].keyspace

    def _accepted(
        self, verdict: QueryVerdict, statement: DataStatement, trial: QueryTrial, client: ClientOptions
    ) -> QueryVerdict:
        notes, schema = list(trial.plan.warnings), self._model.schema
        verdict = replace(
            verdict,
            reads=trial.reads,
            summary=_summary(trial),
            tables=[table.cql_name for table in trial.plan.tables],
            partitions=trial.partitions,
            nodes=reach_of(trial, self._model, client, notes),
        )
        if isinstance(trial, WriteTrial):
            notes += trial.bound.warnings
            if columns := side_effects.null_markers(trial):
                notes.append(
                    f"A null bound to {', '.join(columns)} leaves a tombstone. An unset value does not."
                )
            verdict = replace(
                verdict,
                reads_before_write=side_effects.reads_before(trial, schema),
                tombstones=side_effects.tombstones(trial, schema),
            )
        elif isinstance(trial, ReadTrial):
            assert isinstance(statement, SelectStatement)
            verdict = replace(verdict, index=trial.index, filters=trial.filters)
            if trial.filters:
                remedies = self._finder.remedies(statement, trial.plan.table)
                verdict = replace(verdict, why=why_it_filters(trial.plan), remedies=remedies)
            elif statement.allow_filtering:
                notes.append("It does not need its ALLOW FILTERING.")
        return replace(verdict, notes=notes)

    def _refused(self, verdict: QueryVerdict, statement: DataStatement, keyspace: str) -> QueryVerdict:
        if isinstance(statement, BatchStatement):
            for member in statement.statements:
                try:
                    check(member, keyspace, self._model.schema, strict=True)
                except RequestError as error:
                    if str(error) == verdict.error:
                        return self._refused(verdict, member, keyspace)
            return verdict
        if (table := self._table(statement, keyspace)) is None:
            return replace(verdict, why=[self._why_no_table(statement.table.keyspace or keyspace, statement)])
        why = why_it_is_refused(verdict.error or "", table)
        verdict = replace(verdict, tables=[table.cql_name], why=why)
        if not verdict.writes and (table.keyspace, table.name) in self._model.reader.lacking_indexes:
            summary = "Cassandra refuses it, unless the index that ringlab left out of this table serves it."
            verdict = replace(verdict, summary=summary)
        if isinstance(statement, SelectStatement):
            if self._plan(statement, keyspace, strict=True):  # It was refused for a value, not for its shape.
                return verdict
            if filtering := self._plan(replace(statement, allow_filtering=True), keyspace, strict=True):
                verdict = replace(verdict, why=why_it_filters(filtering))
            elif not verdict.why:
                verdict = replace(
                    verdict, why=self._why_filtering_is_no_help(statement, keyspace, table, verdict)
                )
            if self._plan(statement, keyspace, strict=False):
                summary = f"{_REFUSED} ringlab alone would answer it, unless the cluster is strict."
                verdict = replace(verdict, summary=summary, only_ringlab_answers=True)
        if isinstance(statement, SelectStatement | DeleteStatement):
            verdict = replace(verdict, remedies=self._finder.remedies(statement, table))
        return verdict

    def _why_filtering_is_no_help(
        self, statement: SelectStatement, keyspace: str, table: Table, verdict: QueryVerdict
    ) -> list[str]:
        """Explains a query that must filter, and that would meet a second refusal if it were allowed to."""
        filtering = replace(statement, allow_filtering=True)
        try:
            check(filtering, keyspace, self._model.schema, strict=True)
        except RequestError as error:
            if str(error) != verdict.error:
                plain = self._plan(replace(filtering, order_by=[], group_by=[]), keyspace, strict=True)
                second = why_it_is_refused(str(error), table) or [str(error)]
                return [
                    *(why_it_filters(plain) if plain else ()),
                    "ALLOW FILTERING would not be enough.",
                    *second,
                ]
        return []

    def _plan(self, statement: SelectStatement, keyspace: str, strict: bool) -> Select | None:
        try:
            plan = check(statement, keyspace, self._model.schema, strict)
        except RequestError:
            return None
        assert isinstance(plan, Select)
        return plan

    def _table(self, statement: DataStatement, keyspace: str) -> Table | None:
        assert not isinstance(statement, BatchStatement)
        found = self._model.schema.keyspaces.get(statement.table.keyspace or keyspace)
        return found.tables.get(statement.table.name) if found else None

    def _why_no_table(self, keyspace: str, statement: DataStatement) -> str:
        assert not isinstance(statement, BatchStatement)
        schema, name = self._model.schema, statement.table.name
        if keyspace in schema.keyspaces:
            advice = suggestion(name, schema.keyspaces[keyspace].tables, otherwise="check the schema.")
            return f"{keyspace} has no table {name}; {advice}"
        if self._model.reader.assumed:
            return f"The schema has no keyspace {keyspace}. If its tables belong to that, give --keyspace."
        return (
            f"The schema has no keyspace {keyspace}, only {', '.join(k.name for k in schema.user_keyspaces)}."
        )


def _parse(text: str) -> DataStatement:
    """The Python driver's markers, `%s` and `%(name)s`, are read as CQL's if the text is no CQL without."""

    def marker(found: re.Match[str]) -> str:
        return found[1] or (f':"{found[2]}"' if found[2] else "?")

    grammar = Grammar(text)
    try:
        statement = grammar.statement()
        grammar.expect_end()
    except CqlSyntaxError:
        if (in_cql := _PYTHON_MARKER.sub(marker, text)) == text:
            raise
        return _parse(in_cql)
    assert not isinstance(statement, UseStatement)
    return statement


def _without_last_comment(text: str) -> str:
    text += "\n"
    ends = (end for begin, end in spans(text, 0) if not _SPACE_OR_COMMENT.match(text, begin))
    return text[: max(ends, default=len(text))]


def _why_no_cql(text: str) -> str:
    unquoted = "".join(text[a:b] for a, b in spans(text, 0) if b == a + 1 or text[a] not in "'\"$-/")
    if stray := re.search(r"[^\x00-\x7f]", unquoted):
        name = unicodedata.name(stray[0], "character that is not ASCII").lower()
        return f"It has a {name} outside quotes, as text from a document or a web page may."
    words = re.findall(r"\w+", unquoted.upper())
    if lacking := [word for word in ("JOIN", "OR", "HAVING", "OFFSET", "UNION", "BETWEEN") if word in words]:
        return f"The CQL of Cassandra 5.0 has no {lacking[0]}."
    if words[:1] != ["BEGIN"] and sum(map(words.count, ("SELECT", "INSERT", "UPDATE", "DELETE"))) > 1:
        return "CQL has no subqueries. If these are two queries, end the first with a semicolon."
    return "It is not valid CQL."


def _summary(trial: QueryTrial) -> str:
    tables = " and ".join(table.name for table in trial.plan.tables)
    if trial.partitions == 0:
        return "No row can match it, so no replica is asked."
    count = "as many partitions as its list names" if trial.partitions is None else _partitions(trial)
    if isinstance(trial, WriteTrial):
        return f"Writes to {count} of {tables}."
    if not isinstance(trial, ReadTrial):
        return f"Empties {tables} on every node."
    return " ".join(_how_it_reads(trial, count, tables))


def _partitions(trial: QueryTrial) -> str:
    """Two markers may be bound to one value, and then there are fewer partitions."""
    assert trial.partitions is not None
    most = "up to " if trial.partitions > 1 and trial.plan.variables else ""
    return most + counted(trial.partitions, "partition")


def _how_it_reads(trial: ReadTrial, count: str, table: str) -> Iterator[str]:
    plan, where = trial.plan, trial.plan.where
    if plan.access.scans:
        part = "every range" if trial.spans.within == [WHOLE_RING] and not where.token else "a part"
        what = f"Searches the index {trial.index}" if trial.index else f"Scans {table}"
        yield f"{what} in {part} of the ring."
    elif trial.index:
        yield f"Searches the index {trial.index} in {count} of {table}."
    elif not plan.table.clustering or all(map(where.fixes, plan.table.clustering)):
        yield f"Reads one row {'from' if trial.partitions == 1 else 'from each of'} {count} of {table}."
    elif where.sliceable():
        yield f"Reads a slice of {count} of {table}."
    else:
        yield f"Reads {count} of {table}, whole or up to a LIMIT."
    if trial.filters:
        yield "It filters, so it may read far more rows than it returns."
