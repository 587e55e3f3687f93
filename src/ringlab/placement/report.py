"""Formats each answer about a layout as lines for a terminal of a given width."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby

from ringlab.placement.failures import Available
from ringlab.placement.key_load import KeyLoad, Weighing
from ringlab.placement.layout import Layout
from ringlab.placement.moves import Movement
from ringlab.placement.walk import ReplicaWalk
from ringlab.util.terminal_table import TableCell, TextBar, percent, prose, table
from ringlab.util.text import clipped, counted

_MAX_NODES = 40  # With more nodes than this, a table lists only the extremes.
_MAX_FLOWS = 12
_MAX_SKIPS = 6
_MAX_SHOWN_BYTES = 64
_WIDEST_KEY = 36


def caveats(layout: Layout) -> list[str]:
    """Returns the layout's notes, and warnings of replicas that cannot be placed or datacenters with none."""
    notes = list(layout.notes)
    wanted, found = layout.strategy.replication_factor, len(layout.ownership.ranges[0].replicas)
    if found < wanted:
        notes.append(f"There are nodes for only {found} of the {wanted} replicas.")
    for datacenter in layout.datacenters:
        if not layout.strategy.factor_in(datacenter):
            notes.append(f"{datacenter} keeps no replica under this replication.")
    return notes


def ring(layout: Layout, width: int) -> Iterator[str]:
    ownership = layout.ownership
    fullest = max(node.effective for node in ownership.nodes) or 1
    rows: list[list[TableCell]] = [
        [n.name, f"{n.datacenter}/{n.rack}", str(n.tokens), percent(n.primary), percent(n.effective)]
        for n in ownership.nodes
    ]
    for row, node in zip(rows, ownership.nodes, strict=True):
        row.append(TextBar(node.effective / fullest))
    yield from table(["NODE", "RACK", ">TOKENS", ">PRIMARY", ">OWNS", ""], rows, width)
    for heading, groups in (("RACK", ownership.racks), ("DATACENTER", ownership.datacenters)):
        fullest = max(group.effective for group in groups) or 1
        rows = [
            [
                "/".join(filter(None, (group.datacenter, group.rack))),
                str(group.nodes),
                f"{group.imbalance:.2f}x",
                percent(group.effective),
                TextBar(group.effective / fullest),
            ]
            for group in groups
        ]
        yield ""
        yield from table([heading, ">NODES", ">FULLEST/MEAN", ">OWNS", ""], rows, width)


def ranges(layout: Layout, width: int) -> Iterator[str]:
    rows = [
        [str(owned.left), str(owned.right), f"{owned.share:.3%}", " ".join(owned.replicas)]
        for owned in layout.ownership.ranges
    ]
    return table([">AFTER", ">THROUGH", ">SHARE", "REPLICAS"], rows, width)


def walk(found: ReplicaWalk, width: int) -> Iterator[str]:
    shown = found.key[:_MAX_SHOWN_BYTES].hex() + ("..." if len(found.key) > _MAX_SHOWN_BYTES else "")
    yield f"bytes     0x{shown} ({len(found.key)})"
    yield f"token     {found.token}"
    yield f"range     ({found.range.left}, {found.range.right}], {percent(found.range.fraction)} of the ring"
    yield from prose(f"replicas  {', '.join(found.replicas) or 'none'}", width)
    rows = []
    for taken, run in groupby(found.steps, lambda step: step.taken):
        steps = list(run)
        listed = steps if taken or len(steps) <= _MAX_SKIPS else steps[: _MAX_SKIPS - 1]
        for step in listed:
            rows.append([step.node, f"{step.datacenter}/{step.rack}", "take" if taken else "skip", step.why])
        if len(listed) < len(steps):
            rows.append(["...", "", "skip", f"{len(steps) - len(listed):,} more."])
    yield ""
    yield from table(["CLOCKWISE", "RACK", "", "WHY"], rows, width)


def balance(before: Layout, after: Layout, width: int) -> Iterator[str]:
    old, new = ({node.name: node for node in each.ownership.nodes} for each in (before, after))
    nodes = old | new
    change = {n: (new[n].effective if n in new else 0) - (old[n].effective if n in old else 0) for n in nodes}
    names = list(nodes)
    if len(names) > _MAX_NODES:
        names = sorted(names, key=lambda name: -abs(change[name]))[: _MAX_NODES // 2]
    fullest = max(node.effective for node in (*old.values(), *new.values())) or 1
    rows = []
    for name in names:
        row: list[TableCell] = [name, f"{nodes[name].datacenter}/{nodes[name].rack}"]
        for node in (old.get(name), new.get(name)):
            row += [percent(node.effective), TextBar(node.effective / fullest)] if node else ["-", TextBar(0)]
        rows.append(row)
    yield from table(["NODE", "RACK", ">BEFORE", "", ">AFTER", ""], rows, width)
    if len(names) < len(nodes):
        yield f"These change most, of {len(nodes):,} nodes. --json has all."
    was, now = (
        {dc.datacenter: f"{dc.imbalance:.2f}x" for dc in e.ownership.datacenters} for e in (before, after)
    )
    yield ""
    evenness = [[name, was.get(name, "-"), now.get(name, "-")] for name in was | now]
    yield from table(["FULLEST/MEAN", ">BEFORE", ">AFTER"], evenness, width)


def moves(movement: Movement, width: int) -> Iterator[str]:
    contrast: list[list[TableCell]] = [
        [name, percent(share), TextBar(share)]
        for name, share in (("token ring", movement.moved), ("hash mod N", movement.moved_by_modulo))
    ]
    yield from table(["PLACED BY", ">COPIES THAT MOVE", ""], contrast, width)
    if flows := movement.flows[:_MAX_FLOWS]:
        rows: list[list[TableCell]] = [[*f.cells(), TextBar(f.share / flows[0].share)] for f in flows]
        yield ""
        yield from table(["FROM", "TO", ">OF THE RING", ""], rows, width)
    if rest := movement.flows[_MAX_FLOWS:]:
        total = percent(sum(flow.share for flow in rest))
        yield f"And {len(rest):,} more, {total} together. --json has all."


def worst_cases(failures: Mapping[str, Sequence[Sequence[Available]]], width: int) -> Iterator[str]:
    """Yields a table with a column for each failure, for one layout or for the layouts before and after."""
    columns = [_by_level(answers) for answers in failures.values()]
    rows = [
        [level, *(_change([_worst(a) for a in column[level]]) for column in columns)] for level in columns[0]
    ]
    yield "The share of the ring that stays available, in the worst case:"
    yield from table(["LEVEL", *(f">{name.upper()}" for name in failures)], rows, width)
    if not all(
        answer.exact for column in columns for answers in column.values() for answer in answers if answer
    ):
        yield from prose("<= marks the worst case found: there are too many to try them all.", width)


def failure(name: str, answers: Sequence[Sequence[Available]], given: bool, width: int) -> Iterator[str]:
    yield from prose(f"The share of the ring that stays available with {name} down:", width)
    levels = _by_level(answers).items()
    if given:
        shares: list[list[TableCell]] = [
            [level, _change([_worst(a) for a in pair]), TextBar(answer.worst)]
            for (level, pair), answer in zip(levels, answers[-1], strict=True)
        ]
        yield from table(["LEVEL", ">AVAILABLE", ""], shares, width)
        return
    rows = [
        [
            level,
            _change([percent(a.mean) if a else "-" for a in pair]),
            _change([_worst(a) for a in pair]),
            _worst_case(answer),
        ]
        for (level, pair), answer in zip(levels, answers[-1], strict=True)
    ]
    yield from table(["LEVEL", ">MEAN", ">WORST", "WORST CASE"], rows, width)
    if not all(answer.exact for each in answers for answer in each):
        yield from prose(
            "<= marks a bound: there are too many cases to try them all. Means are exact.", width
        )


def _by_level(answers: Sequence[Sequence[Available]]) -> dict[str, list[Available | None]]:
    named = [{" ".join(filter(None, (a.level, a.datacenter))): a for a in each} for each in answers]
    return {level: [each.get(level) for each in named] for level in named[-1]}


def _worst(answer: Available | None) -> str:
    if answer is None:
        return "-"
    return percent(answer.worst) if answer.exact else f"<={percent(answer.worst)}"


def _worst_case(answer: Available) -> str:
    down = " ".join(answer.down) if answer.worst < answer.mean else "any"
    return down if answer.exact else f"{down}; none is below {percent(answer.floor)}"


def _change(texts: Sequence[str]) -> str:
    return " → ".join(dict.fromkeys(text.replace(".0%", "%") for text in texts))


def keys(weighing: Weighing, width: int) -> Iterator[str]:
    loads = weighing.candidates
    letters = [chr(ord("A") + index) for index in range(len(loads))]
    if weighing.sheet is None:
        yield f"Read as {weighing.encoding}, split at {weighing.delimiter!r}."
    else:
        yield f"Read the sheet {weighing.sheet!r}."
    for letter, load in zip(letters, loads, strict=True):
        left_out = f", and {load.left_out:,} left out for an empty key" if load.left_out else ""
        yield from prose(f"Key {letter} is ({load.key}): {counted(load.rows, 'row')}{left_out}.", width)
    figures = {
        "partitions": [f"{load.partitions:,}" for load in loads],
        "rows in the median partition": [f"{load.median_rows:,}" for load in loads],
        "rows at the 99th percentile": [f"{load.p99_rows:,}" for load in loads],
        "rows in the largest": [f"{load.largest[0].rows:,}" for load in loads],
        "skew: fullest node / mean": [f"{load.skew:.2f}x" for load in loads],
    }
    yield ""
    headings = ["", *(f">KEY {letter}" for letter in letters)]
    yield from table(headings, [[name, *values] for name, values in figures.items()], width)
    yield ""
    yield from _node_loads(loads, letters, width)
    for letter, load in zip(letters, loads, strict=True):
        rows = [
            [
                clipped(", ".join(p.key), _WIDEST_KEY, "..."),
                f"{p.rows:,}",
                percent(p.rows / load.rows),
                " ".join(p.replicas),
            ]
            for p in load.largest
        ]
        yield ""
        yield from table([f"LARGEST UNDER {letter}", ">ROWS", ">SHARE", "REPLICAS"], rows, width)


def _node_loads(loads: Sequence[KeyLoad], letters: Sequence[str], width: int) -> Iterator[str]:
    nodes = list(zip(*(load.nodes for load in loads), strict=True))
    listed = nodes
    if len(nodes) > _MAX_NODES:
        listed = sorted(nodes, key=lambda each: -max(node.rows for node in each))[: _MAX_NODES // 2]
    fullest = max(node.rows for each in nodes for node in each) or 1
    rows = []
    for each in listed:
        row: list[TableCell] = [each[0].name]
        for node in each:
            row += [f"{node.rows:,}", TextBar(node.rows / fullest)]
        rows.append(row)
    yield from table(
        ["NODE", *(text for letter in letters for text in (f">ROWS, {letter}", ""))], rows, width
    )
    if len(listed) < len(nodes):
        yield f"These are the fullest, of {len(nodes):,} nodes. --json has all."
