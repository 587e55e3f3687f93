"""What a page shows belongs to what was asked."""

import json
import shlex

from typer.testing import CliRunner

from ringlab.cli.commands import experiments
from ringlab.lab import Experiment, sweep
from ringlab.lab.report.charts import text_width, told_apart
from ringlab.lab.report.setup import facts
from ringlab.lab.workload import clients
from tests.lab.test_report import Page, having, labels, text
from tests.lab.test_sweep import FILE

# Each key of a client, with the keys that it needs.
CHANGES = [
    *({"count": 2}, {"name": "x"}, {"rate": 3}, {"consistency": "ONE"}, {"read": "ALL"}, {"write": "TWO"}),
    *({"reads": "99.9%"}, {"deletes": "5%"}, {"skew": "1s"}, {"precision": "1ms"}, {"timeout": "2s"}),
    *({"from": "1s"}, {"until": "9s"}, {"arrivals": "open"}, {"max_in_flight": 7}, {"retries": 2}),
    *({"retry_on": "timeout"}, {"backoff": "1s..2s"}, {"jitter": "5%"}, {"retry_policy": "default"}),
    *({"ramp": {"for": "1s", "to": 5}}, {"spike": {"at": "3s", "for": "1s", "to": 9}}, {"idempotent": False}),
    *({"speculate": {"after": "1ms", "times": 2}}, {"heartbeat": "1s"}, {"heartbeat_timeout": "2s"}),
    *({"reconnect": "2s"}, {"routing": "primary"}, {"datacenter": "datacenter1"}),
]
ONE_NODE = {"nodes": 1, "num_tokens": 1}


def test_every_key_of_a_client_is_shown():
    written = [{}]
    for change in CHANGES:
        written.append(written[-1] | change)
    written += [{"node": "n1"}, {"timestamps": "server"}]
    assert {key for each in written for key in each} == set(clients._KEYS)
    shown = [facts(Experiment(cluster=ONE_NODE, clients=each))["Clients"][0] for each in written]
    assert len(set(shown)) == len(shown)


def test_listed_operations_are_shown_in_place_of_a_rate():
    shown = facts(Experiment(cluster=ONE_NODE, operations=[{"at": "1s", "do": "write", "value": 7}]))
    assert shown["Operations"] == ["at: 1.000000s, client: c1, do: write, key: 0, value: 7"]
    assert "a second" not in shown["Clients"][0]


def test_a_sweeps_page_says_what_ran_and_leads_to_a_command_for_each_failure(tmp_path):
    (file := tmp_path / "it's $mine.yaml").write_text(FILE.read_text())
    experiment = Experiment.load(
        file, {"checks": ["availability"], "about": 'a\'b "c"; $(d)', "faults.1.at": 0.5}
    )
    result = sweep(experiment, 1, {"clients.consistency": ["QUORUM", "ONE"]}, jobs=1, shrink=False)
    result.save(tmp_path)
    page = Page((tmp_path / "sweep.html").read_text()).root
    assert f"Seed 1 of {file}, with checks=" in labels(page, "verdict")[0]
    assert "Row 2: c1 to c2" in labels(page, "facts")[0]
    (marked,) = having(page, "struck")
    assert text(marked).startswith("✗ 2 ONE")
    (command,) = labels(page.find(f".//*[@id='{marked.find('.//a').get('href')[1:]}']"), "command")
    arguments = [*shlex.split(command)[2:], "--json", "--out", str(tmp_path / "again")]
    verdict = json.loads(CliRunner().invoke(experiments.app, arguments).output)
    assert {name: each["figures"][""] for name, each in verdict["checks"].items()} == result.trials[1].figures


def test_a_sweep_deletes_only_the_shrunk_files_that_it_wrote(tmp_path):
    experiment = Experiment.load(FILE, {"duration": "2s", "name": "<a> & 'b'"})
    sweep(experiment, 1, {"clients.consistency": ["ONE", "LOCAL_ONE"]}, jobs=1).save(tmp_path)
    stale, edited = sorted(tmp_path.glob("shrunk-*"))
    (copy := tmp_path / "shrunk-9-seed-9.yaml").write_text(stale.read_text())
    edited.write_text(edited.read_text() + "# Mine.\n")
    sweep(experiment, 1, jobs=1).save(tmp_path)
    assert sorted(tmp_path.glob("shrunk-*")) == [edited, copy]
    assert f"not from this sweep: {edited.name}, {copy.name}." in (tmp_path / "sweep.html").read_text()


def test_long_names_are_cut_so_that_they_still_differ():
    names = [f"checkout-service-in-{place}" for place in ("east", "west")] + ["short"]
    assert list(told_apart(names, 110, 14).values()) == ["checkou…east", "checkou…west", "short"]
    labels = told_apart([f"{'W' * 40}{a}{'W' * 40}{b}" for a in "12" for b in "12"], 110, 14).values()
    assert len(set(labels)) == 4 and max(text_width(each, 14) for each in labels) <= 110
