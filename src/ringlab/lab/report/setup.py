"""An experiment's set-up, in a few lines."""

import json
import shlex
from collections import defaultdict
from collections.abc import Mapping
from itertools import groupby
from typing import Any

from ringlab.lab.experiment.definition import Experiment
from ringlab.lab.experiment.overrides import with_units
from ringlab.lab.workload.clients import WorkloadClient, described_together
from ringlab.lab.workload.workloads import KINDS
from ringlab.util.rounding import span
from ringlab.util.text import counted

_MOST_LISTED = 100
_MOST_VARIANTS = 12  # Of one part of a sweep's set-up.
# These keys of a client are told in words. Any other is shown as the file has it.
_IN_WORDS = (
    *("name", "count", "rate", "arrivals", "ramp", "spike", "consistency", "read", "write", "reads"),
    *("node", "datacenter", "skew", "timestamps", "retries", "retry_policy", "routing"),
)

Places = Mapping[str, tuple[str, str]]


def facts(experiment: Experiment, places: Places | None = None) -> dict[str, list[str]]:
    """`places` gives the datacenter and rack of each node that a run had, with those that it added."""
    written = experiment.keys.get("cluster") or {}
    settings = [_inline(written[key]) for key in ("settings", "node_settings") if written.get(key)]
    entries = [list(alike) for _, alike in groupby(experiment.clients, lambda client: client.key)]
    found = {
        "Cluster": [*_cluster(experiment, places or {}), *settings],
        "Schema": [cql for cql, _ in experiment.schema],
        "Workload": _workload(experiment),
        "Clients": [_clients(experiment, alike) for alike in entries],
    }
    if experiment.operations is not None:
        found["Operations"] = _some([_inline(each.written()) for each in experiment.operations])
    return found


def combined_facts(experiments: list[Experiment]) -> dict[str, list[str]]:
    """Describes the combinations of a sweep. A line that only some have begins with their rows' numbers."""
    rows: dict[str, dict[str, list[str]]] = {}  # By heading and line.
    for row, each in enumerate(experiments, start=1):
        for heading, lines in (facts(each) | _plans(each)).items():
            for line in dict.fromkeys(lines):
                rows.setdefault(heading, {}).setdefault(line, []).append(str(row))
    combined = {}
    for heading, having in rows.items():
        common = [line for line, some in having.items() if len(some) == len(experiments)]
        varied = [
            f"Row{'s' * (len(some) > 1)} {', '.join(some)}: {line}"
            for line, some in having.items()
            if len(some) < len(experiments)
        ]
        combined[heading] = common + (varied and _some(varied, _MOST_VARIANTS))
    return combined


def _plans(experiment: Experiment) -> dict[str, list[str]]:
    """Returns what a sweep shows in place of one run's steps and verdict."""
    faults = experiment.keys.get("faults") or []
    return {
        "Duration": [f"{experiment.duration:g} s"],
        "Faults": _some(list(map(_inline, faults if isinstance(faults, list | tuple) else [faults]))),
        "Finally": _some([str(step) for step in experiment.closing]),
        "Expected": _some([f"{each.check}: {each}" for each in experiment.expectations]),
    }


def replay(experiment: Experiment, seed: int, backend: str = "sim", varied: int = 0) -> str:
    """Returns the command that repeats a run, or the Python call if no command can.

    The last `varied` of the experiment's overrides are those of a sweep's grid.
    """
    if experiment.file is not None and (changes := _assignments(experiment)) is not None:
        file = str(experiment.file)
        words = ["ringlab", "run", f"./{file}" if file.startswith("-") else file, "--seed", str(seed)]
        words += [word for change in changes for word in ("--set", change)]
        return shlex.join(words if backend == "sim" else [*words, "--backend", backend])
    vary = f".vary({dict(experiment.overrides[-varied:])!r})" if varied else ""
    real = "" if backend == "sim" else f', backend="{backend}"'
    return f"ringlab.lab.run(experiment{vary}, seed={seed}{real})"


def _assignments(experiment: Experiment) -> list[str] | None:
    """Writes the overrides as `--set` takes them. Returns None if one holds an object of Python's."""
    changes = []
    for path, given in experiment.overrides:
        value = with_units(given, path.rpartition(".")[2])
        try:
            changes.append(
                f"{path}={value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)}"
            )
        except TypeError:
            return None
    return changes


def _some(lines: list[str], most: int = _MOST_LISTED) -> list[str]:
    more = [f"and {len(lines) - most:,} more"] if len(lines) > most else []
    return [*lines[:most], *more] or ["none"]


def _cluster(experiment: Experiment, places: Places) -> list[str]:
    founders = {each.name: (each.datacenter, each.rack) for each in experiment.cluster.members}
    racks = defaultdict(list)
    for node, (datacenter, rack) in {**founders, **places}.items():
        racks[f"{datacenter}/{rack}"].append(node if node in founders else f"{node} (added)")
    return [counted(len(founders), "node"), *(f"{rack}: {', '.join(nodes)}" for rack, nodes in racks.items())]


def _workload(experiment: Experiment) -> list[str]:
    kind, written = type(experiment.workload), experiment.keys.get("workload")
    options = {k: v for k, v in written.items() if k != "kind"} if isinstance(written, Mapping) else {}
    if "statements" in options:
        statements = options["statements"]
        return [_inline(each) for each in (statements if isinstance(statements, list) else [statements])]
    name = next((name for name, each in KINDS.items() if each is kind), kind.__name__)
    return [f"{name} ({_inline(options)})" if options else name]


def _clients(experiment: Experiment, alike: list[WorkloadClient]) -> str:
    (name,), client = described_together(alike), alike[0]
    written: Any = experiment.keys.get("clients") or {}
    for position in client.key[1:]:
        written = written[position]
    rate = f"{client.rate:,.10g} requests a second"
    low, high = client.skew
    levels = f"reads at {client.read}, writes at {client.write}"
    count = len(alike) * client.scale // client.thinning
    traits = [
        f"{count:,} clients" if count > 1 else "",
        "listed operations" if experiment.operations is not None else rate + " each" * (count > 1),
        "in an open loop" if client.is_open else "",
        *(f"ramping to {to:,.10g} from {at:g} s to {until:g} s" for at, until, to in client.rates.ramps),
        *(f"{to:,.10g} from {at:g} s to {until:g} s" for at, until, to in client.rates.spikes),
        f"at {client.read}" if client.read == client.write else levels,
        "" if client.reads is None else f"{client.reads * 100:.10g}% reads",
        f"through {place}" if (place := client.node or client.datacenter) else "",
        f"clock off by {span(low)}" + (f" to {span(high)}" if high != low else "") if low or high else "",
        "" if client.own_timestamps else "stamped by the server",
        f"up to {client.retries + 1} attempts" if client.retries else "",
        "" if client.retry_policy == "fallthrough" else f"with the {client.retry_policy} retry policy",
        "" if client.routing == "token" else f"{client.routing.replace('_', ' ')} routing",
        _inline({key: value for key, value in written.items() if key not in _IN_WORDS}),
    ]
    return f"{name}: {', '.join(filter(None, traits))}"


def _inline(written: object, is_nested: bool = False) -> str:
    if isinstance(written, Mapping):
        fields = ", ".join(f"{name}: {_inline(value, True)}" for name, value in written.items())
        return f"{{{fields}}}" if is_nested else fields
    if isinstance(written, list | tuple):
        return f"[{', '.join(_inline(each, True) for each in written)}]"
    return str(getattr(written, "__name__", written))
