"""Counts operations by how they ended."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from ringlab.lab.history import Op


class OperationTally(NamedTuple):
    """The operations of some clients, as the full-size cluster would have had them."""

    statuses: dict[str, int]
    errors: dict[str, int]  # Those that did not succeed, by their last error. The commonest is first.
    skipped: int  # Those that fell due while their client was waiting, and were never sent.

    @classmethod
    def of(cls, ops: Sequence[Op], scale: int) -> "OperationTally":
        statuses: Counter[str] = Counter(op.status for op in ops)
        errors = Counter(op.error or "unnamed" for op in ops if op.status != "ok")
        return cls(
            {status: statuses[status] * scale for status in ("ok", "failed", "unknown")},
            {error: count * scale for error, count in errors.most_common()},
            sum(op.skipped for op in ops) * scale,
        )

    @property
    def sent(self) -> int:
        return sum(self.statuses.values())


def error_counts(errors: dict[str, int]) -> str:
    return ", ".join(f"{count:,} {error}" for error, count in errors.items()) or "none"


SKIPPING_RULE = "Availability counts each with the outcome of the operation that its client waited for."
