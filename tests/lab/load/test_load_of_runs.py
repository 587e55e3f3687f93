"""Load in a run's expectations, verdict, terminal summary and report, and in a sweep over a rate."""

import csv
import io
import json
from functools import cache

import pytest
import yaml
from typer.testing import CliRunner

from ringlab.cli.commands import experiments
from ringlab.cli.commands import sweep as sweep_command
from ringlab.config.values import SpecError
from ringlab.lab import Experiment, run, sweep
from ringlab.lab.report import render
from ringlab.lab.running import sampling
from ringlab.lab.sweeps.knee import RULE, Curve, CurvePoint
from tests.lab.test_report import Page, having, labels, text

# A write takes the one core for 1 ms and nothing else costs anything, so the node serves 1,000 a second.
COSTS = dict.fromkeys(["request", "message", "written_row", "written_kib", "sent_kib"], "0s") | {
    "write": "1ms"
}


def keys(rate, **others):
    hardware = {"cores": 1, "gc_pause": "0s"}
    return {
        "cluster": {"nodes": 1, "capacity": {"scale": 20, "hardware": hardware, "costs": COSTS}},
        "workload": {"reads": "0%"},
        "clients": {"arrivals": "open", "rate": rate},
        "duration": "4s",
        "checks": ["availability", "latency"],
    } | others


@cache
def overloaded():
    expect = {
        "served": ["under 70%", "over 30% from 2s"],
        "utilisation": {"n1": ["peak over 99%", "mean under 50% until 2s"]},
        "queued": "over 1000",
        "dropped": "none",
        "pending_hints": "none",
        "bottleneck": ["cpu", "disk", "none from 1s until 3s"],
    }
    return run(Experiment(**keys(2_000, expect=expect)), explain=False)


def test_the_verdict_has_full_size_figures_and_names_its_model():
    outcome = overloaded()
    verdict = outcome.summary()
    load, node = verdict["load"], verdict["load"]["nodes"]["n1"]
    assert verdict["model"] == str(outcome.experiment.cluster.capacity)
    assert sum(verdict["operations"].values()) == 20 * verdict["simulated_operations"]
    assert load["offered"] == 20 * len(outcome.history.workload) / 4 == pytest.approx(2_000, rel=0.15)
    assert load["over_time"]["served"][2:] == pytest.approx([1_000, 1_000], rel=0.05)
    assert node["over_time"]["cpu"][1:] == pytest.approx([1, 1, 1], abs=0.02)
    assert verdict["bottlenecks"][0]["words"] == "the cores of n1 from 0 s to 4 s, mostly writes (100%)"


def test_expectations_of_load_hold_and_fail():
    unmet = [f"{each.check} {each}" for each in overloaded().unmet]
    assert unmet == [
        "utilisation n1: mean under 50% until 2s",
        "bottleneck disk",
        "bottleneck none from 1s until 3s",
    ]


@pytest.mark.parametrize(
    ("expect", "problem"),
    [
        ({"utilisation": "under 90%"}, "peak under 90%"),
        ({"utilisation": {"n7": "peak under 90%"}}, "n1"),
        ({"served": "none"}, "at least 99%"),
        ({"served": "over 50% from 4s"}, "within the duration"),
        ({"dropped": "none from 3s until 2s"}, "before `until`"),
        ({"bottleneck": "cpus"}, "did you mean cpu"),
    ],
)
def test_a_mistaken_expectation_is_refused(expect, problem):
    with pytest.raises(SpecError, match=problem):
        Experiment(**keys(100, expect=expect))


def test_without_a_model_only_the_clients_load_is_known():
    expect = {"served": "over 90%", "utilisation": "peak under 90%", "dropped": "none", "bottleneck": "none"}
    outcome = run(Experiment(cluster={"capacity": "unlimited"}, duration="1s", expect=expect))
    assert [each.check for each in outcome.unmet] == ["utilisation", "dropped", "bottleneck"]
    assert {outcome.findings[each.check].verdict for each in outcome.unmet} == {"unknown"}
    assert (outcome.model, outcome.bottlenecks) == (None, [])
    assert having(Page(render(outcome)).root, "model") == []


def test_sampling_leaves_the_history_as_it_was(monkeypatch):
    experiment = Experiment(duration="4s", faults=[{"at": "1s", "kill": "n2"}, {"at": "2s", "add": "node"}])
    sampled = run(experiment, explain=False)
    assert [each.is_running for each in sampled.load.nodes["n2"]][1:] == [False] * 3
    assert sampled.load.nodes["n1"][-1].hints > 0
    monkeypatch.setattr(sampling, "interval_count", lambda duration, nodes: 0)
    assert run(experiment, explain=False).history.ops == sampled.history.ops


def test_the_report_draws_the_load_and_names_the_bottleneck_and_the_model():
    outcome = overloaded()
    page = Page(render(outcome)).root
    assert labels(page, "bottleneck") == [f"Bottleneck: {outcome.bottlenecks[0].words}."]
    assert outcome.model in text(having(page, "model")[0])
    assert labels(page, "heading")[-3:] == ["load", "utilisation", "queued"]
    (utilisation,) = having(page, "utilisation")
    assert labels(utilisation, "strip") == ["n1 100%"]
    assert having(utilisation, "alarming")[0].get("d").count("z") == 4


def invoked(app, tmp_path, *arguments):
    (file := tmp_path / "load.yaml").write_text(yaml.safe_dump(keys(2_000)))
    result = CliRunner().invoke(app, [str(file), "--out", str(tmp_path), *arguments])
    assert result.exit_code == 0, result.output
    return " ".join(result.output.split())


def test_the_terminal_has_the_same(tmp_path):
    output, outcome = invoked(experiments.app, tmp_path), overloaded()
    simulated = len(outcome.history.workload)
    assert f"{20 * simulated:,} operations ({simulated} simulated)" in output
    assert f"Load: {outcome.load} Bottleneck: {outcome.bottlenecks[0].words}." in output
    assert f"come from a model: {outcome.model}." in output
    assert "n1 cpu 100%" in output
    assert json.loads((tmp_path / "verdict.json").read_text())["load"] == outcome.load.summary()


def test_a_sweep_over_a_rate_finds_each_knee(tmp_path):
    grid = {"clients.rate": [1_400, 400, 3_000], "cluster.capacity.hardware.cores": [1, 2]}
    result = sweep(Experiment(**keys(1)), 1, grid, jobs=1)
    assert [(each.knee.value, each.past.value) for each in result.curves] == [
        ("400", "1400"),
        ("1400", "3000"),
    ]
    assert result.summary()["curves"][0]["knee"] == pytest.approx(400, rel=0.3)
    result.save(tmp_path)
    page = Page((tmp_path / "sweep.html").read_text()).root
    assert len(having(page, "knee")) == 2 * 3
    assert len(having(page, "model")) == 2
    row = next(csv.DictReader(io.StringIO(result.csv())))
    assert (row["load.bottleneck"], row["model"]) == ("cpu", result.models[0])
    assert int(row["operations"]) == 20 * int(row["simulated_operations"])


def test_a_sweep_prints_the_knee_with_its_rule(tmp_path):
    output = invoked(sweep_command.app, tmp_path, "--seeds=1", "--jobs=1", "--grid=clients.rate=200,400")
    assert "Knee: not reached" in output
    assert RULE in output
    assert "come from a model" in output


@pytest.mark.parametrize(
    ("second", "words"),
    [
        ((200, 200, 0.002, 0.1, 0.8), "not reached"),
        ((200, 180, 0.001, 0.1, None), "after 100/s offered (clients.rate=a). At 200/s"),
        ((200, 200, 0.001, 0.1, 0.92), "a node is 92% busy"),
        ((200, 200, 0.004, 0.1, 0.5), "median latency has risen from 1 ms to 4 ms"),
    ],
)
def test_the_rule_of_the_knee(second, words):
    points = [CurvePoint("a", 100, 100, 0.001, 0.002, 0.4, None), CurvePoint("b", *second, None)]
    assert words in Curve("clients.rate", {}, points).words


def test_rates_that_are_all_too_high_give_no_knee():
    curve = Curve("clients.rate", {}, [CurvePoint(str(n), n, 50, None, None, 1, None) for n in (100, 200)])
    assert (curve.knee, curve.words[:13]) == (None, "not bracketed")


@pytest.mark.parametrize(
    "outage",
    [[{"at": "1s", "stop": "n1", "for": "1s"}], [{"at": "1s", "stop": "n1"}, {"at": "2s", "start": "n1"}]],
)
def test_the_timeline_goes_on_while_a_node_starts(outage):
    faults = [*outage, {"at": "3s", "stop": "n2"}]
    outcome = run(Experiment(clients={"rate": 1}, duration="4s", faults=faults, checks=[]), explain=False)
    assert [round(each.start) for each in outcome.incidents if str(each.step) == "stop n2"] == [3]
    assert round(outcome.incidents[0].end) == 2


@pytest.mark.parametrize("resume", [False, True])
def test_a_queue_is_read_from_its_oldest_job(resume):
    workload = {"kind": "queue", "keys": 1, "deletes": "30%", "resume": resume}
    outcome = run(Experiment(workload=workload, clients={"rate": 50}, duration="2s"), explain=False)
    jobs = []
    for op in outcome.history.workload:
        if op.f == "add":
            jobs.append(op.value)
        else:
            assert op.value == (jobs.pop(0) if op.f == "remove" else next(iter(jobs), None))
    assert {op.f for op in outcome.history.workload} == {"read", "add", "remove"}
    assert outcome.findings["convergence"].verdict == "ok"


def between_datacenters(link, rate, level, scale, **settings):
    cluster = {
        "datacenters": {"east": {"r1": 1}, "west": {"r1": 1}},
        "settings": settings,
        "capacity": {"scale": scale, "hardware": "large", "between_datacenters": link},
    }
    clients = {"arrivals": "open", "rate": rate, "datacenter": "east", "consistency": level}
    experiment = Experiment(**keys(rate, cluster=cluster, clients=clients, duration="6s"))
    return run(experiment, explain=False).bottlenecks[0]


def test_a_full_link_between_datacenters_is_named():
    found = between_datacenters({"bandwidth": "1Mbit/s"}, 3_000, "LOCAL_ONE", scale=100)
    assert (found.kind, found.nodes) == ("link", ["n1"])


@pytest.mark.parametrize(("scale", "words"), [(4, "every thread of Native"), (40, "a smaller scale")])
def test_too_few_threads_are_named_at_any_scale(scale, words):
    found = between_datacenters({"latency": "35ms"}, 500, "ALL", scale, native_transport_max_threads=16)
    assert found.kind == "stage"
    assert words in found.words


def test_clients_that_wait_for_a_silent_node_name_it():
    experiment = Experiment(
        clients={"count": 2, "rate": 5}, faults=[{"at": "1s", "partition": ["n2", ["n1", "n3", "client"]]}]
    )
    (found,) = run(experiment, explain=False).bottlenecks
    assert (found.kind, found.nodes) == ("clients", ["n2"])
