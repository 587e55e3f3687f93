"""What a checker reports."""

from dataclasses import dataclass, field

from ringlab.lab.history import Op


@dataclass(frozen=True, slots=True)
class Anomaly:
    """One operation that showed something it should not have."""

    op: Op  # The read, or inspection, that shows it.
    summary: str
    missed: Op | None = None  # The write that it should have reflected.
    seen: Op | None = None  # The write that it did reflect.


@dataclass
class Finding:
    """The result of one check on one history."""

    summary: str
    anomalies: list[Anomaly] = field(default_factory=list, repr=False)
    unknown: bool = False  # The checker had nothing to judge, or could not judge all of the history.
    # The numbers that expectations test, by group of clients. The group "" is all of the clients.
    figures: dict[str, dict[str, float]] = field(default_factory=dict, repr=False)

    def __post_init__(self) -> None:
        self.figures = self.figures or {"": {"count": len(self.anomalies)}}

    @property
    def verdict(self) -> str:
        if "count" not in self.figures[""]:
            return "unknown" if self.unknown else "measured"
        return "violated" if self.anomalies else "unknown" if self.unknown else "ok"


def in_order(anomalies: list[Anomaly]) -> list[Anomaly]:
    """Sorts anomalies as their operations began."""
    return sorted(anomalies, key=lambda anomaly: anomaly.op.id)
