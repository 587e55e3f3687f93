"""The list that `cluster.events()` fills, and its picture in a notebook."""

from collections import Counter
from collections.abc import Iterator
from html import escape
from typing import Final

from ringlab.host.events import Event, MessageDropped, MessageExpired, MessageReceived, MessageSent
from ringlab.host.hops import Hop, hops
from ringlab.util.text import clipped, counted, printable

_MOST_ROWS: Final = 80
_MOST_KINDS: Final = 6
_GUTTER, _LANE, _ROW, _HEADER = 90, 150, 22, 30
_LONGEST_NOTE: Final = 40
_LONG_DETAILS: Final = {"trace", "key", "timestamp", "timestamps", "ballot", "table"}


class EventList(list[Event]):
    """Events in order of time. A notebook shows them as a diagram, with a lane for each node."""

    def __repr__(self) -> str:
        kinds = Counter(event.kind for event in self).most_common()
        parts = [f"{count:,} {kind}" for kind, count in kinds[:_MOST_KINDS]]
        parts += ["others"] if kinds[_MOST_KINDS:] else []
        return f"<{counted(len(self), 'event')}{': ' * bool(parts)}{', '.join(parts)}>"

    def __str__(self) -> str:
        return list.__repr__(self)

    def _repr_html_(self) -> str:
        events = sorted(self, key=lambda event: event.time_us)
        shown = [event for event in events if getattr(event, "message", "") != "gossip"] or events
        fates = {id(hop.sent): hop for hop in hops(shown)}
        told = {id(end) for hop in fates.values() for end in (hop.drop, hop.arrival)}
        rows = [each for each in shown if id(each) not in told and not isinstance(each, MessageReceived)]
        notes = ["Time runs down, not to scale. Replies are dashed." if rows else "Nothing happened."]
        if len(shown) < len(events):
            notes.append("Gossip is left out.")
        if len(rows) > _MOST_ROWS:
            notes.append(f"{counted(len(rows) - _MOST_ROWS, 'later event')} did not fit.")
        diagram = "".join(_diagram(rows[:_MOST_ROWS], fates)) if rows else ""
        return f'<div style="overflow-x: auto">{diagram}</div><p>{" ".join(notes)}</p>'


def _diagram(rows: list[Event], fates: dict[int, Hop]) -> Iterator[str]:
    names = {event.node for event in rows} | {event.to for event in rows if isinstance(event, MessageSent)}
    ordered = sorted(names, key=lambda name: (len(name), name))
    lanes = {name: _GUTTER + 20 + _LANE * number for number, name in enumerate(ordered)}
    width, height = _GUTTER + _LANE * (len(lanes) + 1), _HEADER + _ROW * len(rows) + 8
    yield (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" role="img" '
        'aria-label="Messages" font-family="system-ui, sans-serif" font-size="12" fill="#1c2430">'
        f'<rect width="{width}" height="{height}" fill="#fff"/>'
    )
    for name, x in lanes.items():
        yield _text(x, 16, name, 'text-anchor="middle" font-weight="600" font-size="14"')
        yield f'<path d="M{x} 22V{height}" stroke="#d5dae1"/>'
    for number, event in enumerate(rows, 1):
        y, x = _HEADER + _ROW * number - 4, lanes[event.node]
        yield _text(
            _GUTTER - 10, y, f"{(event.time_us - rows[0].time_us) / 1e3:,.2f} ms", 'text-anchor="end"'
        )
        if isinstance(event, MessageSent):
            yield from _arrow(fates.get(id(event)) or Hop(event, None), x, lanes[event.to], y)
        else:
            details = (
                f"{name}={value}" for name, value in event.details.items() if name not in _LONG_DETAILS
            )
            words = " ".join([event.kind.replace("_", " "), *details])
            yield f'<circle cx="{x}" cy="{y - 4}" r="4" fill="#2f9e6e"/>'
            yield _text(x + 8, y, clipped(words, _LONGEST_NOTE))


def _arrow(hop: Hop, start: int, end: int, y: int) -> Iterator[str]:
    """An arrow says that the message was sent. Only the events of a traced request say that it arrived."""
    has_failed = isinstance(hop.arrival or hop.drop, MessageDropped | MessageExpired)
    colour, way = "#c2344d" if has_failed else "#2b6cb0", 1 if end > start else -1
    dashes = ' stroke-dasharray="4 3"' if hop.request else ""
    tip = f"m{-4 - 10 * way} -4l8 8m0 -8l-8 8" if has_failed else f"m{-7 * way} -4l{7 * way} 4l{-7 * way} 4"
    yield f'<path d="M{start} {y}H{end - 10 * way * has_failed}" stroke="{colour}"{dashes}/>'
    yield f'<path d="M{end} {y}{tip}" stroke="{colour}" stroke-width="1.5" fill="none"/>'
    fate = "" if not has_failed else " (expired)" if hop.arrival else " (lost)"
    anchor = "start" if way > 0 else "end"
    yield _text(start + 8 * way, y - 4, hop.sent.message + fate, f'text-anchor="{anchor}" fill="{colour}"')


def _text(x: int, y: int, text: str, style: str = "") -> str:
    return f'<text x="{x}" y="{y}" {style}>{escape(printable(text))}</text>'
