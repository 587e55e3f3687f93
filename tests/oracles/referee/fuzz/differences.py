"""Two answers that differ: what kind of difference it is, and whether the docs admit to it."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from itertools import zip_longest

from tests.oracles.referee.fuzz.types import POOLS
from tests.oracles.referee.script import Step

PROTOCOL_ERROR = "error 0x000a"
# On a healthy node, a read or write failure is an exception in the replica, and a protocol error is the node
# refusing a paging state of its own making.
INTERNAL_ERRORS = ("error 0x0000", PROTOCOL_ERROR, "error 0x1300", "error 0x1500")
PARTICULARS = re.compile(
    r"""'[^']*'|"[^"]*"|[(\[{<].*[)\]}>]|-?\b\d[\w.-]*|\b[A-Z]+(?= constant)"""
    rf"|\b([pcsvuf]\d\w*|{'|'.join(POOLS)}|frozen|list|set|map)\b"
)
INVALID_CONDITION = re.compile(
    r"error 0x2200: Invalid (comparison with|negative list index|'unset' value|.* element access)"
)
UUID = re.compile(r"\w{8}(-\w{4}){3}-\w{12}")
TOPICS = ("GROUP BY", "DISTINCT", "SELECT JSON", " IF ", "ORDER BY", "CONTAINS", "ALLOW FILTERING", "LIMIT")


@dataclass(frozen=True)
class Difference:
    step: Step
    cassandra: list[str]
    ringlab: list[str]

    @property
    def first_lines(self) -> tuple[str, str]:
        """The first line on which the answers part."""
        pairs = zip_longest(self.cassandra, self.ringlab, fillvalue="")
        return next((theirs.strip(), ours.strip()) for theirs, ours in pairs if theirs != ours)

    @property
    def kind(self) -> str:
        """A description that leaves out names, types and values, so that one fault tends to give one kind."""
        verb = self.step.statement.split()[0]
        theirs, ours = _complaint(self.cassandra), _complaint(self.ringlab)
        if theirs or ours:
            return f"{verb}: Cassandra {theirs or 'accepts'}; ringlab {ours or 'accepts'}"
        if self.cassandra[:1] != self.ringlab[:1] or self.first_lines[0].startswith(
            ("routing key", "result:")
        ):
            return f"{verb}: metadata"
        topic = next((topic.strip() for topic in TOPICS if topic in self.step.statement), "plain")
        return f"{verb}, {topic}: {'values' if len(self.cassandra) == len(self.ringlab) else 'rows or pages'}"

    @property
    def excuse(self) -> str | None:
        """The topic under which the docs list it."""
        if _says(self.ringlab, *INTERNAL_ERRORS):
            return None
        return next((topic for topic, excuses in TOLERATED.items() if excuses(self)), None)

    @property
    def tolerated(self) -> bool:
        return self.excuse is not None


def _says(answer: list[str], *beginnings: str) -> bool:
    return any(line.lstrip().startswith(beginnings) for line in answer)


def _complaint(answer: list[str]) -> str:
    for line in map(str.strip, answer):
        if line.startswith("error 0x"):
            code, _, message = line.partition(":")
            return f"{code}: {PARTICULARS.sub('_', message.strip())[:70]}"
    return ""


def _fails_internally(difference: Difference) -> bool:
    # A replica that chokes on a deletion with a null bound never answers.
    choked = _says(difference.cassandra, "error 0x1100") and _says(
        difference.ringlab, "error 0x2200: Invalid null"
    )
    return choked or _says(difference.cassandra, *INTERNAL_ERRORS)


def _has_legacy_timeuuid(difference: Difference) -> bool:
    theirs, ours = "\n".join(difference.cassandra), "\n".join(difference.ringlab)
    renamed = re.sub(r"'[\w.]*LegacyTimeUUIDType'", "timeuuid", theirs)
    return renamed != theirs and UUID.sub(_in_hex, renamed) == UUID.sub(_in_hex, ours)


def _in_hex(uuid: re.Match) -> str:
    return "0x" + uuid[0].replace("-", "")


def _alike_without(pattern: str) -> Callable[[Difference], bool]:
    def alike(difference: Difference) -> bool:
        answers = ("\n".join(answer) for answer in (difference.cassandra, difference.ringlab))
        return len({re.sub(pattern, "", answer) for answer in answers}) == 1

    return alike


def _quotes_in_hash_order(difference: Difference) -> bool:
    theirs, ours = difference.first_lines
    same_rest = [line for line in difference.cassandra if line.strip() != theirs] == [
        line for line in difference.ringlab if line.strip() != ours
    ]
    return (
        same_rest and theirs.startswith("error 0x2200") and "{f" in theirs and sorted(theirs) == sorted(ours)
    )


def _tests_in_hash_order(difference: Difference) -> bool:
    """A condition that fails, or is invalid, hides whether the others on its row are invalid."""
    outcomes = [
        "invalid" if INVALID_CONDITION.match(answer[-1].strip()) else answer[-1].split()[0]
        for answer in (difference.cassandra, difference.ringlab)
        if answer
    ]
    several = re.search(r" IF .* (AND|IF) ", difference.step.statement)
    return bool(several) and sorted(outcomes) in (["false", "invalid"], ["invalid", "invalid"])


def _other_rows_for(pattern: str) -> Callable[[Difference], bool]:
    """Both answer a query that has this in it, with the same columns."""

    def other_rows(difference: Difference) -> bool:
        is_query = difference.kind.startswith("SELECT,")
        return is_query and bool(re.search(pattern, "\n".join(difference.step.source), re.DOTALL))

    return other_rows


def _overfills_pages(difference: Difference) -> bool:
    theirs, ours = (
        [line for line in answer if not line.lstrip().startswith(("(page ", "warning: Aggregation"))]
        for answer in (difference.cassandra, difference.ringlab)
    )
    same_rows = theirs == ours or _has_legacy_timeuuid(Difference(difference.step, theirs, ours))
    return bool(re.search(r" IN .* GROUP BY ", difference.step.statement)) and same_rows


# Each key is a topic in docs/differences.md.
TOLERATED: dict[str, Callable[[Difference], bool]] = {
    "Statements on which Cassandra fails internally": _fails_internally,
    "Generic functions of a `timeuuid`": _has_legacy_timeuuid,
    "Several conditions on a row, one of them invalid": _tests_in_hash_order,
    "`IN (null, ...)` as a filter": _other_rows_for(
        r"( IN \(([^()]*, )?null[,)]|@bind.*null.* IN \().*FILTERING"
    ),
    "`CONTAINS` on a static collection": _other_rows_for(r"\bs\d CONTAINS"),
    "A computed NaN": _alike_without(r"\b(nan|0xffc00000|0xfff8000000000000)\b"),
    "Pages of groups from several partition keys": _overfills_pages,
    "Malformed JSON": _alike_without(r"(?s)(?<=Could not decode JSON string).*"),
    "A user type's literal in an error or a column's name": _quotes_in_hash_order,
}
