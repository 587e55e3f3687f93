"""A failure as one HTML file, with a diagram of its statements and their messages."""

from collections import defaultdict
from collections.abc import Iterator

from ringlab.host.events import Event, MessageDropped
from ringlab.host.faults.kinds import CLIENT
from ringlab.lab.experiment.timeline import TimelineStep
from ringlab.lab.exploration.report import FailureReport, StatementLine
from ringlab.lab.exploration.runs import PlayedRun
from ringlab.lab.exploration.simulation import Strike
from ringlab.lab.report.diagram import Diagram, Period
from ringlab.lab.report.messages import Message, Note, Party, between_nodes
from ringlab.lab.report.pages import fill
from ringlab.patching.driver.requests import DriverRequest
from ringlab.sim.host import EPOCH_US


def render(name: str, command: str, report: FailureReport, diagram: Diagram | None) -> str:
    return fill("failure.html", name=name, command=command, report=report, diagram=diagram)


def diagram_of(report: FailureReport, run: PlayedRun) -> Diagram | None:
    """A run that was played without its events, as one that does not repeat is, gets no diagram."""
    if not (run.events and report.statements):
        return None
    by_trace: dict[int, list[Event]] = defaultdict(list)
    for event in run.events:
        by_trace[event.trace].append(event)
    story: list[Message | Note] = []
    for line in report.statements:
        request = run.requests[line.number - 1]
        story += _story(line, request, by_trace[request.trace])
    struck = [(strike, strike.start) for strike in run.strikes if strike.start is not None]
    periods = [
        _period(strike, start, words) for (strike, start), words in zip(struck, report.faults, strict=True)
    ]
    roles = {id(line): "missed" if line.is_struck else "seen" for line in report.statements}
    return Diagram(sorted(story, key=lambda each: each.at), lambda line: roles[id(line)], periods)


def _period(strike: Strike, start: float, words: str) -> Period:
    """A fault on one request is shown as a moment, since its end means nothing to the others."""
    action = strike.fault.action
    if isinstance(action, TimelineStep):
        return Period(str(action), start, strike.end)
    return Period(words, start, start) if action.trace else Period(str(action), start, strike.end)


def _story(line: StatementLine, request: DriverRequest, events: list[Event]) -> Iterator[Message | Note]:
    """Messages between nodes are drawn only for a statement that a fault touched."""
    # A lane's heading is narrow, and an executor's workers differ only at the end of their names.
    thread = Party(line.thread.replace("ThreadPoolExecutor", "Pool"), is_client=True)
    node = Party(line.node)
    drops = [event for event in events if isinstance(event, MessageDropped)]
    is_lost = any(drop.source == CLIENT for drop in drops) or not (events or request.outcome == "ok")
    arrives = None if is_lost else _time(events[0]) if events else line.at
    yield Message(line.at, line, thread, node, f"{line.number}: {line.cql}", arrives)
    if line.is_struck or drops:
        for event in events:
            if event.note:
                yield Note(_time(event), line, Party(event.node), event.note.format_map(event.details))
        yield from between_nodes(line, events, _time)
    lost_answers = [drop for drop in drops if drop.to == CLIENT]
    for drop in lost_answers:
        yield Message(_time(drop), line, node, thread, f"{line.number}: answer", None, True)
    if (end := request.ended_at) is not None:
        label = f"{line.number}: {line.outcome}"
        if is_lost or lost_answers or line.outcome.startswith(("Connection", "OperationTimedOut")):
            yield Note(end, line, thread, label)
        else:
            yield Message(end, line, node, thread, label, end, True)


def _time(event: Event) -> float:
    return (event.time_us - EPOCH_US) / 1e6
