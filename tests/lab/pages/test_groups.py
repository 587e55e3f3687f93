"""Checks by group of clients and by datacenter."""

import csv
import io
from collections import Counter
from functools import cache

import pytest
import yaml
from typer.testing import CliRunner

from ringlab.cli.commands.experiments import app
from ringlab.config.values import SpecError
from ringlab.lab import Anomaly, Experiment, run, sweep
from ringlab.lab.checks import CHECKS, judge
from ringlab.lab.checks.groups import CheckedGroup, judge_group
from ringlab.lab.report import render
from tests.lab.test_checks import history
from tests.lab.test_report import Page, text

KEYS = {
    "cluster": {"datacenters": {"east": {"r1": 2}, "west": {"r1": 2}}, "num_tokens": 1},
    "schema": {"replication": {"east": 2, "west": 2}},
    "clients": [
        {"name": "east-app", "consistency": "LOCAL_QUORUM"},
        {"name": "west-app", "datacenter": "west", "reads": 1, "consistency": "LOCAL_QUORUM"},
        {"name": "global", "node": "n3", "reads": 1, "consistency": "ALL", "timeout": "100ms"},
    ],
    "duration": "1s",
    "faults": [{"at": "500ms", "partition": ["east", "west"]}],
    "finally": [],
    "expect": {
        "stale_reads": {"east-app": "none", "west": "none"},
        "latency": {"global": "p95 under 1s"},
        "convergence": {"west": "none"},
    },
}


@cache
def outcome():
    return run(Experiment(**KEYS))


def test_anomalies_belong_to_the_group_and_the_datacenter_that_saw_them():
    verdict, stale = outcome().summary(), len(outcome().findings["stale_reads"].anomalies)
    found = verdict["groups"] | verdict["datacenters"]
    counts = {name: each["checks"]["stale_reads"]["count"] for name, each in found.items()}
    assert stale and counts == {"east-app": 0, "west-app": stale, "global": 0, "east": 0, "west": stale}
    assert (found["west"]["nodes"], found["west"]["clients"]) == (["n3", "n4"], ["west-app", "global"])
    assert [each["held"] for each in verdict["expectations"]] == [True, False, True, True]
    assert verdict["checks"]["convergence"]["verdict"] == "violated"


def test_failures_are_counted_by_error_and_each_expectation_is_beside_its_figure(tmp_path):
    errors = Counter(op.error for op in outcome().history.workload if op.status != "ok")
    verdict = outcome().summary()
    assert errors and verdict["errors"] == verdict["groups"]["global"]["errors"] == errors
    (file := tmp_path / "two.yaml").write_text(yaml.safe_dump(KEYS, sort_keys=False))
    printed = " ".join(CliRunner().invoke(app, [str(file), "--out", str(tmp_path)]).output.split())
    page = text(Page(render(outcome())).root)
    p95 = f"{verdict['groups']['global']['checks']['latency']['p95'] * 1e3:.3g} ms"
    assert f"p95 under 1s (met: {p95})" in printed and f"✓ p95 under 1s (found {p95})" in page
    for shown in printed, page:
        assert all(f"{count} {error}" in shown for error, count in errors.items())
        assert f"Waiting clients skipped {verdict['skipped_operations']} more. Availability counts" in shown
    assert "east/r1: n1, n2" in page and "west/r1: n3, n4" in page


def by_final_read(history):
    return [Anomaly(op, "odd") for op in history.ops if op.client == "final"]


def by_reader(history):
    return [Anomaly(op, "odd") for op in history.ops if op.f == "read"]


@pytest.mark.parametrize(
    ("check", "written", "verdicts"),
    [
        (
            "lost_writes",
            "b write 1 0-1; a write 2 2-3; c read 2 4-5; final read 1 9-10",
            "violated ok unknown",
        ),
        ("zombies", "b write 1 0-1; a delete 2-3; c read 4-5; final read 1 9-10", "violated unknown unknown"),
        ("stale_reads", "c write 1 0-1; a read 2-3; b read 1 2-3", "violated ok unknown"),
        ("linearizability", "c write 1 0-1; a read 2-3; b read 1 2-3", "violated ok unknown"),
        (
            "phantom_reads",
            "b write 1 0-1; a read 7 2-3; b read 1 2-3; c read 2-3 failed",
            "violated ok unknown",
        ),
        (by_reader, "b write 1 0-1; a read 2-3", "violated ok unknown"),
        (by_final_read, "a write 1 0-1; b read 1 2-3; final read 9-10", "unknown unknown unknown"),
    ],
)
def test_a_group_is_judged_only_on_what_it_did(check, written, verdicts):
    check, ops = CHECKS.get(check, check), history(written)
    whole, groups = judge(check, ops, {}), [CheckedGroup(name, "clients", frozenset(name)) for name in "abc"]
    assert [judge_group(check, ops, whole, each, ()).verdict for each in groups] == verdicts.split()


@pytest.mark.parametrize(
    ("expect", "problem"),
    [
        ({"stale_reads": {"eats": "none"}}, "did you mean east"),
        ({"convergence": {"east-app": "none"}}, "name a datacenter"),
        ({"view_drift": {"east": "none"}}, "one bound for the cluster"),
    ],
)
def test_a_group_that_a_check_cannot_have_is_refused(expect, problem):
    with pytest.raises(SpecError, match=problem):
        Experiment(**KEYS | {"expect": expect})


def test_a_group_keeps_a_name_that_a_datacenter_also_has():
    clients = [{"name": "east", "datacenter": "west"}, {"name": "anywhere", "routing": "round_robin"}]
    expect = {"availability": {"east": "over 0%", "datacenter east": "over 0%"}}
    found = run(Experiment(**KEYS | {"clients": clients, "expect": expect, "faults": []}))
    assert [each.found for each in found.judgements] == ["100.0%", "unknown"]


def test_a_sweep_shows_and_shrinks_a_groups_failure():
    result = sweep(Experiment(**KEYS | {"duration": "700ms"}), 1, jobs=1)
    (headings, (cells,)), (miss,) = result.table(), result.misses()
    row = dict(zip(headings, cells, strict=True))
    assert row["stale reads (east-app)"] == "none" != row["stale reads (west)"]
    assert row["latency p95 (global)"].endswith(" ms")
    assert next(csv.DictReader(io.StringIO(result.csv())))["stale_reads[west-app]"] == "violated"
    assert [str(each) for each in run(Experiment(**miss.shrunk.keys)).unmet] == ["west: none"]
