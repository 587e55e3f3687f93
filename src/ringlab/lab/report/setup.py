"""An experiment's set-up, in a few lines."""

import shlex
from collections import Counter
from collections.abc import Mapping

from ringlab.lab.checks.findings import span
from ringlab.lab.experiment.definition import Experiment
from ringlab.lab.report.overview import described_together
from ringlab.lab.running.record import RunRecord
from ringlab.lab.workload.clients import WorkloadClient
from ringlab.lab.workload.workloads import KINDS
from ringlab.util.text import counted


def facts(experiment: Experiment) -> dict[str, list[str]]:
    written = experiment.keys.get("cluster") or {}
    settings = [_inline(written[key]) for key in ("settings", "node_settings") if written.get(key)]
    return {
        "Cluster": [_cluster(experiment), *settings],
        "Schema": [cql for cql, _ in experiment.schema],
        "Workload": _workload(experiment),
        "Clients": [_clients(name, alike) for name, alike in described_together(experiment.clients).items()],
    }


def replay(outcome: RunRecord) -> str:
    """Returns the command that repeats this run, or the Python call if the experiment has no file."""
    experiment, real = outcome.experiment, outcome.backend != "sim"
    if experiment.file is None:
        backend = ', backend="process"' if real else ""
        return f"ringlab.lab.run(experiment, seed={outcome.seed}{backend})"
    words = ["ringlab", "run", str(experiment.file), "--seed", str(outcome.seed)]
    words += [word for path, value in experiment.overrides for word in ("--set", f"{path}={value}")]
    return shlex.join([*words, "--backend", "process"] if real else words)


def _cluster(experiment: Experiment) -> str:
    members = experiment.cluster.members
    racks = Counter(f"{member.datacenter}/{member.rack}" for member in members)
    places = ", ".join(f"{count} in {rack}" for rack, count in racks.items())
    return counted(len(members), "node") + (f": {places}" if len(racks) > 1 else "")


def _workload(experiment: Experiment) -> list[str]:
    kind, written = type(experiment.workload), experiment.keys.get("workload")
    options = {k: v for k, v in written.items() if k != "kind"} if isinstance(written, Mapping) else {}
    if "statements" in options:
        statements = options["statements"]
        return [_inline(each) for each in (statements if isinstance(statements, list) else [statements])]
    name = next((name for name, each in KINDS.items() if each is kind), kind.__name__)
    return [f"{name} ({_inline(options)})" if options else name]


def _clients(name: str, alike: list[WorkloadClient]) -> str:
    client = alike[0]
    low, high = client.skew
    levels = f"reads at {client.read}, writes at {client.write}"
    count = len(alike) * client.scale // client.thinning
    traits = [
        f"{count:,} clients" if count > 1 else "",
        f"{client.rate:,.10g} requests a second" + (" each" if count > 1 else ""),
        "in an open loop" if client.is_open else "",
        *(f"ramping to {to:,.10g} from {at:g} s to {until:g} s" for at, until, to in client.rates.ramps),
        *(f"{to:,.10g} from {at:g} s to {until:g} s" for at, until, to in client.rates.spikes),
        f"at {client.read}" if client.read == client.write else levels,
        "" if client.reads is None else f"{client.reads:.0%} reads",
        f"through {place}" if (place := client.node or client.datacenter) else "",
        f"clock off by {span(low)}" + (f" to {span(high)}" if high != low else "") if low or high else "",
        "" if client.own_timestamps else "stamped by the server",
        f"up to {client.retries + 1} attempts" if client.retries else "",
        f"backing off from {span(client.backoff[0])}" if client.retries and client.backoff[0] else "",
        "" if client.retry_policy == "fallthrough" else f"with the {client.retry_policy} retry policy",
        f"speculating after {span(client.speculate_after)}" if client.speculations else "",
        "" if client.routing == "token" else f"{client.routing.replace('_', ' ')} routing",
    ]
    return f"{name}: {', '.join(filter(None, traits))}"


def _inline(written: object) -> str:
    if isinstance(written, Mapping):
        return ", ".join(f"{name}: {_inline(value)}" for name, value in written.items())
    return f"[{', '.join(map(_inline, written))}]" if isinstance(written, list) else str(written)
