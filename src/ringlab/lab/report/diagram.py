"""Laying out a message diagram: a lane for each party, with time running down.

Rows show the order within each lane, and are not to scale in time. A *scene* is a run of steps with no pause
or change of faults in it. Between scenes, a band gives the length of the pause, and the faults that
began or ended.
"""

from collections.abc import Callable, Iterator, Mapping
from math import atan2, degrees, inf
from typing import NamedTuple

from ringlab.lab.report.charts import BOLD, shortened, text_width, told_apart
from ringlab.lab.report.messages import Message, Note, Party
from ringlab.util.rounding import span

MOST_STEPS = 150

_GUTTER, _WIDTH = 86, 1056
_WIDEST = 1440  # A diagram of this width fills a screen of 1,280 pixels, with its text at 11 pixels.
_ROOMY_LANE, _NARROWEST_LANE = 136, 100  # In a lane that is not roomy, labels reach into the next.
_MARGIN = 24  # For such labels, beside the outer lanes.
_HEADER, _ROW, _LINE, _FONT = 42, 26, 18, 13
_PAUSE = 0.02  # Seconds.
_MOST_LINES = 4


class Arrow(NamedTuple):
    """A message, placed in pixels."""

    x1: float
    y1: float
    x2: float
    y2: float
    label: str
    label_x: float
    role: str
    is_reply: bool
    is_lost: bool
    is_verdict: bool  # Whether this is the answer that shows the anomaly.

    @property
    def angle(self) -> int:
        return round(degrees(atan2(self.y2 - self.y1, self.x2 - self.x1)))

    @property
    def label_y(self) -> int:
        return round(self.y1 + (self.y2 - self.y1) * (self.label_x - self.x1) / (self.x2 - self.x1)) - 5


class Pill(NamedTuple):
    """A note, placed in pixels: a rounded box on one lane."""

    x: float
    y: float
    width: float
    label: str
    role: str
    kind: str


class Band(NamedTuple):
    """A strip across the diagram between two scenes."""

    y: float
    height: float
    pause: str
    faults: list[str]


class Period(NamedTuple):
    """A fault, and when it was in force."""

    name: str
    start: float
    end: float | None


class _Step(NamedTuple):
    at: float
    what: Message | Note
    is_arrival: bool = False


class Diagram:
    """The arrows, pills and bands of one story, ready for `diagram.html` to draw.

    `role` gives each operation's part in the story, which sets its colour. The `witness` shows what went
    wrong. The client named `reader` gets the last lane. `datacenters` are named beside their nodes.
    """

    def __init__(
        self,
        story: list[Message | Note],
        role: Callable[[object], str],
        periods: list[Period],
        reader: str | None = None,
        datacenters: Mapping[str, str] | None = None,
    ) -> None:
        self._role = role
        self.roles = {role(each.op): each.op for each in story}
        self._periods = periods
        # The witness is the last thing to be left out.
        kept = {id(each) for each in sorted(story, key=lambda each: role(each.op) != "witness")[:MOST_STEPS]}
        self.left_out = len(story) - len(kept)
        story = [each for each in story if id(each) in kept]

        parties = dict.fromkeys(party for each in story for party in _parties(each))
        ordered = _in_lanes(list(parties), reader)
        count = len(ordered)
        roomy = min(_ROOMY_LANE, (_WIDEST - _GUTTER - 2 * _MARGIN) // count)
        self.lane_width = max(_NARROWEST_LANE, roomy, (_WIDTH - _GUTTER) // count)
        self._is_crowded = self.lane_width < _ROOMY_LANE
        margin = _MARGIN * self._is_crowded
        self.width = max(_WIDTH, _GUTTER + self.lane_width * count + 2 * margin)
        self.is_wide, self.scrolls = self.width > _WIDTH, self.width > _WIDEST
        self.lanes = {
            party: _GUTTER + margin + self.lane_width * (n + 0.5) for n, party in enumerate(ordered)
        }
        places = datacenters or {}
        names = {
            party: f"{party.name} {places[party.name]}"
            if party.name in places and not party.is_client
            else party.name
            for party in ordered
        }
        self.heading_width = min(self.lane_width - 6, 220)
        labels = told_apart(names.values(), self.heading_width - 8, 14 * BOLD)
        self.headings = {party: labels[name] for party, name in names.items()}

        self.arrows: list[Arrow] = []
        self.pills: list[Pill] = []
        self.bands: list[Band] = []
        self.times: list[tuple[float, float]] = []  # For each scene, its y and the time at which it begins.
        self.height: float = _HEADER
        self._departures: dict[int, float] = {}
        steps = _steps(story)
        self._slow = {id(step.what) for step in steps if step.is_arrival}
        last = None
        for scene in _scenes(steps, [at for at, _ in self._changes()]):
            self._band(last, scene[0].at)
            self._scene(scene)
            last = scene[-1].at

    def _band(self, last: float | None, now: float) -> None:
        if last is None:
            pause = ""
            faults = [
                f"in force: {each.name}"
                for each in self._periods
                if each.start <= now < (inf if each.end is None else each.end) or each.start == now
            ]
        else:
            pause = f"+ {span(now - last)}" if now - last >= _PAUSE else ""
            faults = [f"{at:.3f} s: {what}" for at, what in sorted(self._changes()) if last < at <= now]
        if len(faults) > _MOST_LINES:
            faults[_MOST_LINES - 1 :] = [f"and {len(faults) - _MOST_LINES + 1} more: see the table of faults"]
        if pause or faults:
            height = _LINE * max(1, len(faults)) + 4
            lines = [shortened(fault, self.width - 2 * _GUTTER, 14 * BOLD) for fault in faults]
            self.bands.append(Band(self.height, height, pause, lines))
            self.height += height + 4

    def _changes(self) -> Iterator[tuple[float, str]]:
        for each in self._periods:
            if each.end is not None and each.end - each.start < 2 * _PAUSE:
                yield each.start, each.name
                continue
            yield each.start, f"{each.name} begins"
            if each.end is not None:
                yield each.end, f"{each.name} ends"

    def _scene(self, steps: list[_Step]) -> None:
        """Each step takes the first row that is free, below all earlier steps of its parties."""
        top = self.height + _ROW - 7
        self.times.append((top, steps[0].at))
        next_row = dict.fromkeys(self.lanes, 0)
        taken: set[tuple[int, float]] = set()
        for step in steps:
            parties = _parties(step.what)
            ends = [self.lanes[party] for party in parties]
            reach = max(ends) + self.lane_width * self._is_crowded
            crossed = [x for x in self.lanes.values() if min(ends) <= x <= reach]
            # A client's step goes below all earlier steps, so that it shows which operations overlapped.
            earlier = next_row if any(party.is_client for party in parties) else parties
            row = max(next_row[party] for party in earlier)
            while any((row, x) in taken for x in crossed):
                row += 1
            taken.update((row, x) for x in crossed)
            next_row.update(dict.fromkeys(parties, row + 1))
            self._draw(step, top + row * _ROW)
        self.height += _ROW * max(next_row.values()) + 8

    def _draw(self, step: _Step, y: float) -> None:
        what, role = step.what, self._role(step.what.op)
        room = max(self.lane_width, _ROOMY_LANE)
        if isinstance(what, Note):
            label = shortened(what.label, room - 8, _FONT)
            width = round(text_width(label, _FONT) + 18)
            self.pills.append(Pill(self.lanes[what.party], y, width, label, role, what.kind))
        elif id(what) in self._slow and not step.is_arrival:
            self._departures[id(what)] = y
        else:
            x1, x2 = self.lanes[what.source], self.lanes[what.target]
            lane = self.lane_width if x2 > x1 else -self.lane_width
            lost = what.arrives is None
            label = shortened(f"{what.label} lost" if lost else what.label, room * 1.45, _FONT)
            y1 = self._departures.get(id(what), y)
            x2 -= round(lane / 6) if lost else 0
            verdict = role == "witness" and what.target.is_client
            self.arrows.append(Arrow(x1, y1, x2, y, label, x1 + lane / 2, role, what.is_reply, lost, verdict))


def _parties(what: Message | Note) -> list[Party]:
    return [what.party] if isinstance(what, Note) else [what.source, what.target]


def _in_lanes(parties: list[Party], reader: str | None) -> list[Party]:
    """Orders the lanes from left to right: the writers, then the nodes, then the reader."""
    nodes = sorted((party for party in parties if not party.is_client), key=lambda p: (len(p.name), p.name))
    clients = [party for party in parties if party.is_client]
    return [*(c for c in clients if c.name != reader), *nodes, *(c for c in clients if c.name == reader)]


def _steps(story: list[Message | Note]) -> list[_Step]:
    """A message is drawn level, unless it was slow or another operation overtook it: then it slopes."""
    arrivals = [
        _Step(each.arrives, each, True)
        for each in story
        if isinstance(each, Message) and each.arrives is not None
        if each.arrives - each.at >= _PAUSE
        or any(other.op is not each.op and each.at < other.at < each.arrives for other in story)
    ]
    return sorted([*arrivals, *(_Step(each.at, each) for each in story)], key=lambda step: step.at)


def _scenes(steps: list[_Step], changes: list[float]) -> list[list[_Step]]:
    """Splits the steps at each pause, and at the moments when a fault begins or ends."""
    scenes: list[list[_Step]] = []
    for step in steps:
        last = scenes[-1][-1].at if scenes else -inf
        if step.at - last >= _PAUSE or any(last < at <= step.at for at in changes):
            scenes.append([])
        scenes[-1].append(step)
    return scenes
