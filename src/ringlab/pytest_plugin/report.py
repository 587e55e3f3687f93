"""The sections that are added to the report of a failed test: faults, logs and recent events."""

from datetime import datetime

from ringlab.host.events import Event, MessageReceived, MessageSent, is_gossip
from ringlab.pytest_plugin.shared import SharedCluster
from ringlab.util.text import clipped
from ringlab.util.user_errors import ClusterError

_MOST_LINES = 40
_WIDEST = 200


def sections(cluster: SharedCluster) -> list[tuple[str, str]]:
    try:
        faults = [str(fault) for fault in cluster.faults()]
        return [
            ("ringlab faults", _excerpt(faults)),
            ("ringlab node logs", _excerpt(cluster.logs())),
            (
                "ringlab recent events",
                _excerpt([_line(e) for e in cluster.recent_events() if _is_worth_showing(e)]),
            ),
        ]
    except (ClusterError, OSError) as error:  # The test may have taken the cluster down.
        return [("ringlab", str(error))]


def _is_worth_showing(event: Event) -> bool:
    """Leaves out gossip and delivered messages, which would crowd out the events that explain a failure."""
    return not isinstance(event, MessageSent | MessageReceived) and not is_gossip(event)


def _line(event: Event) -> str:
    return f"{datetime.fromtimestamp(event.time_us / 1e6):%H:%M:%S.%f} {event}"


def _excerpt(lines: list[str]) -> str:
    kept = [clipped(line, _WIDEST, "...") for line in lines[-_MOST_LINES:]]
    return "\n".join(["...", *kept] if len(lines) > _MOST_LINES else kept) or "(none)"
