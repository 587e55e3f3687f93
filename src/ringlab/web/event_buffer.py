"""The events that the page needs: those of its last few statements, and those that make its news list."""

import secrets
from collections import deque
from contextlib import ExitStack
from itertools import groupby
from threading import Lock

from ringlab.cluster.processes.event_file import NewsEvent
from ringlab.cluster.real.backend import Tail
from ringlab.cluster.real.base import RealCluster
from ringlab.host.events import Event, HintsDelivered, MarkedUp
from ringlab.util.text import counted

MOST_EVENTS = 20_000  # The most that are kept for one statement.
MOST_STATEMENTS = 8
_NEWS_EVENTS = 400
_NEWS_LINES = 4


class EventBuffer:
    """Reads the nodes' new events whenever it is asked a question, and keeps those that the page needs."""

    def __init__(self, cluster: RealCluster) -> None:
        self._cluster = cluster
        self._lock = Lock()
        self._listening = ExitStack()
        self._tail: Tail | None = None
        self._run = ""  # Identifies the cluster being read. It changes with each `ringlab up`.
        self._traces: dict[int, list[Event]] = {}
        self._news: deque[NewsEvent] = deque(maxlen=_NEWS_EVENTS)

    def new_trace(self) -> int:
        """Starts to keep events for a new trace number, which is random and fits a JavaScript number."""
        trace = secrets.randbits(52) + 1
        with self._lock:
            self._catch_up()
            self._traces = dict([*self._traces.items(), (trace, [])][-MOST_STATEMENTS:])
        return trace

    def events(self, trace: int) -> list[Event] | None:
        """Returns a statement's events so far, or None if newer statements have pushed it out."""
        with self._lock:
            self._catch_up()
            return list(self._traces[trace]) if trace in self._traces else None

    def news(self) -> list[str]:
        """Returns a few lines about nodes marked up or down and hints delivered, the latest first."""
        with self._lock:
            self._catch_up()
            runs = groupby(reversed(self._news), lambda event: (type(event), _subject(event)))
            return [_headline(subject, list(events)) for (_, subject), events in runs][:_NEWS_LINES]

    def close(self) -> None:
        with self._lock:
            self._listening.close()

    def _catch_up(self) -> None:
        manifest = self._cluster.manifest
        run = manifest.secret + manifest.cluster_id
        if self._tail is None or run != self._run:
            self._listening.close()
            self._news.clear()
            self._tail, self._run = self._listening.enter_context(self._cluster.tail()), run
        for event in self._tail.read():
            kept = self._traces.get(event.trace)
            if isinstance(event, NewsEvent):
                self._news.append(event)
            elif kept is not None and len(kept) < MOST_EVENTS:
                kept.append(event)


def _subject(event: NewsEvent) -> str:
    return event.target if isinstance(event, HintsDelivered) else event.peer


def _headline(subject: str, events: list[NewsEvent]) -> str:
    """Sums up events of one kind, about one node, in one line."""
    nodes = sorted({event.node for event in events})
    who = ", ".join(nodes) if len(nodes) <= 3 else f"{len(nodes)} nodes"
    if counts := [event.count for event in events if isinstance(event, HintsDelivered)]:
        return f"{who} delivered {counted(sum(counts), 'hint')} to {subject}"
    return f"{who} marked {subject} {'up' if isinstance(events[0], MarkedUp) else 'down'}"
