"""Goes through a list of queries, and follows the USE and CONSISTENCY lines among them."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain, pairwise
from typing import Annotated, Final

from ringlab.config.levels import level_named
from ringlab.cql.parse.lexer import spans
from ringlab.cql.planner import plan
from ringlab.cql.plans import Use
from ringlab.model.consistency import Consistency
from ringlab.model.errors import RequestError
from ringlab.modelling.data_model import DataModel
from ringlab.modelling.queries.judge import QueryJudge
from ringlab.modelling.queries.reach import ClientOptions
from ringlab.modelling.queries.verdict import QueryVerdict
from ringlab.modelling.scripts import CQLSH_COMMANDS, ScriptStatement, split
from ringlab.node.writes.paxos_proposer import QUORUM_OF_SERIAL
from ringlab.util.text import counted
from ringlab.util.user_errors import UsageError

MAX_QUERIES: Final = 10_000
_NO_QUERIES: Final = ("ALTER", "COPY", "CREATE", "DROP", "GRANT", "LIST", "REVOKE")
_OPENING = re.compile(
    r"^[ \t]*(?P<word>(BEGIN|DELETE|INSERT|SELECT|TRUNCATE|UPDATE|USE)\b|(SERIAL )?CONSISTENCY \w+ *$)",
    re.I | re.MULTILINE,
)


def serial_level_named(name: str) -> Consistency:
    if (level := level_named(name)) not in QUORUM_OF_SERIAL:
        raise UsageError(f"{name} is no serial level; use SERIAL or LOCAL_SERIAL")
    return level


SerialLevel = Annotated[str, serial_level_named]


def judge_queries(
    scripts: Iterable[Iterable[ScriptStatement]],
    model: DataModel,
    keyspace: str | None,
    client: ClientOptions,
    notes: list[str],
) -> list[QueryVerdict]:
    """Each script begins with this keyspace and these options. What is passed over is added to `notes`."""
    queries = [each for script in scripts for each in _queries_in(script, model, keyspace, client, notes)]
    judge = QueryJudge(model)
    return [judge.verdict(*each) for each in queries]


def _queries_in(
    script: Iterable[ScriptStatement],
    model: DataModel,
    keyspace: str | None,
    client: ClientOptions,
    notes: list[str],
) -> list[tuple[ScriptStatement, str | None, ClientOptions]]:
    queries, passed_over = [], []
    for statement in chain.from_iterable(map(_separated, script)):
        verb = statement.verb
        try:
            if verb == "USE":
                keyspace = _used(statement, model)
            elif verb in ("CONSISTENCY", "SERIAL"):
                client = _with_level(client, statement.text.upper().split())
            elif verb == "SOURCE":
                raise UsageError("SOURCE is not followed; give that file with another --queries")
            elif verb in _NO_QUERIES:
                passed_over.append(statement)
            elif verb not in CQLSH_COMMANDS:
                queries.append((statement, keyspace, client))
            if len(queries) > MAX_QUERIES:
                raise UsageError(f"a list has at most {MAX_QUERIES:,} queries")
        except (UsageError, RequestError) as error:
            raise statement.mistake(str(error)) from None
    if passed_over:
        what = counted(len(passed_over), "statement")
        notes.append(f"Passed over among the queries, from {passed_over[0].place} on: {what} of other kinds.")
    return queries


def _separated(statement: ScriptStatement) -> Iterator[ScriptStatement]:
    """A list may leave out its semicolons. Then a query ends where a line begins another."""
    text = statement.text
    if statement.verb in _NO_QUERIES or not (
        openings := {each.start("word") for each in _OPENING.finditer(text, 1)}
    ):
        yield statement
        return
    starts, depth, previous = [], 0, ""
    for begin, end in spans(text, 0):
        word = text[begin:end].upper()
        if not begin or (not depth and begin in openings):
            starts.append(begin)
        depth += (word in ("(", "BEGIN")) - (word == ")" or (previous, word) == ("APPLY", "BATCH"))
        previous = previous if word.isspace() else word
    line = statement.line
    for begin, end in pairwise([*starts, len(text)]):
        for each in split(text[begin:end], statement.origin):
            yield each._replace(line=line + each.line - 1)
        line += text.count("\n", begin, end)


def _used(statement: ScriptStatement, model: DataModel) -> str:
    use = plan(statement.text, None, model.schema, strict=True)
    assert isinstance(use, Use)
    if use.keyspace not in model.schema.keyspaces:
        advice = "; if its tables belong to that, give --keyspace" if model.reader.assumed else ""
        raise UsageError(f"the schema has no keyspace {use.keyspace}{advice}")
    return use.keyspace


def _with_level(client: ClientOptions, words: list[str]) -> ClientOptions:
    match words:
        case ["CONSISTENCY"] | ["SERIAL", "CONSISTENCY"]:  # cqlsh only shows the level.
            return client
        case ["CONSISTENCY", name]:
            return replace(client, consistency=level_named(name))
        case ["SERIAL", "CONSISTENCY", name]:
            return replace(client, serial_consistency=serial_level_named(name))
    raise UsageError("write CONSISTENCY LEVEL, or SERIAL CONSISTENCY LEVEL")
