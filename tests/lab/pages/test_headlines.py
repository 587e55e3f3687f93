"""A verdict claims only what was checked, and its figures agree with it."""

import pytest

from ringlab.lab import Experiment, Finding, explore, run, sweep
from ringlab.lab.exploration import drawing
from ringlab.lab.report import render
from tests.lab.exploration.test_explore import read_your_write
from tests.lab.test_report import Page, having, labels, text

SMALL = {"duration": "1s", "cluster": {"num_tokens": 1}}
STALE = {
    "clients": [
        {"name": "w", "node": "n1", "reads": 0, "consistency": "ONE"},
        {"name": "r", "node": "n3", "reads": 1, "consistency": "ONE"},
    ],
    "faults": [{"at": "0s", "partition": "n3"}],
}
SAFE = {"expect": {"stale_reads": "none"}}


@pytest.mark.parametrize(
    ("keys", "tone", "said"),
    [
        (SAFE, "good", "As expected. Could not be judged: zombies."),
        ({}, "good", "No anomaly found by 7 checks. Could not be judged: zombies."),
        (
            STALE | {"checks": ["latency"]},
            "unsure",
            "No verdict on anomalies. Not checked: lost_writes, stale",
        ),
        (STALE, "unsure", "Anomalies found: stale_reads, linearizability. Could not"),
        (
            STALE | {"expect": {"lost_writes": "none"}},
            "unsure",
            "As expected. Violated, with no expectation: stale_reads, linearizability.",
        ),
        (
            {"faults": [{"at": 0, "kill": "all"}]},
            "unsure",
            "No verdict on anomalies. No operation succeeded.",
        ),
        (
            SAFE | {"clients": [{}, {"name": "lost", "consistency": "THREE"}], "schema": {"replication": 2}},
            "unsure",
            "As expected. No operation succeeded for: lost.",
        ),
        (
            SAFE | {"faults": [{"at": 0, "decommission": "n3"}]},
            "unsure",
            "As expected. No fault struck. Never struck: `decommission n3`.",
        ),
        (
            SAFE
            | {
                "faults": [
                    {"at": 0, "link": ["n1", "n2"], "delay": "1ms", "kind": k} for k in ("paxos", "mutation")
                ]
            },
            "unsure",
            "As expected. Never struck: `link n1 -> n2 (delay 1ms, kind paxos)`.",
        ),
    ],
)
def test_the_headline_says_what_limits_it(keys, tone, said):
    outcome = run(Experiment(**SMALL, **keys))
    assert (outcome.headline.tone, outcome.summary()["headline"][: len(said)]) == (tone, said)
    (box,) = having(Page(render(outcome)).root, "verdict")
    assert tone in box.get("class")
    assert all(
        each.replace("`", "") in text(box) for each in outcome.headline.warnings + outcome.headline.notes
    )


def test_a_sweep_shows_a_violated_check_that_nobody_expected():
    experiment = Experiment(**SMALL, **STALE, expect={"lost_writes": "none"})
    result = sweep(experiment, 1, {"faults.partition": ["n2", "n3"]}, jobs=1)
    assert (result.passed, result.headline.tone) == (True, "unsure")
    assert "Violated, with no expectation: stale_reads, linearizability in 1 of 2 runs" in str(
        result.headline
    )
    headings, rows = result.table()
    assert [row[headings.index("stale reads")][-4:] for row in rows] == ["none", " run"]


def test_an_exploration_says_that_no_fault_struck(monkeypatch):
    monkeypatch.setattr(drawing, "_RATES", [1_000])
    assert "Note that" not in str(explore(read_your_write, 1, faults=["late_reply"], jobs=1))
    monkeypatch.setattr(drawing, "_RATES", [1e-9])
    assert "no fault struck in any seed" in str(explore(read_your_write, 1, jobs=1))


def test_no_figure_on_the_page_is_rounded_onto_its_bound():
    keys = SMALL | {"faults": [{"at": "500ms", "link": ["client", "n1"], "reset": True, "next": 1}]}
    share = run(Experiment(**keys)).findings["availability"].figures[""]["share"]
    rounded = f"{share:.1%}"
    page = Page(render(run(Experiment(**keys, expect={"availability": f"exactly {rounded}"}))))
    assert f"✗ not met Availability: exactly {rounded} (found {share:.2%})" in labels(page.root, "verdict")[0]
    assert text(page.root).count(rounded) == text(page.root).count(f"exactly {rounded}") + 1  # Served load.


def test_a_share_that_equals_its_bound_meets_it():
    (expectation,) = Experiment(**SMALL, expect={"availability": "at least 99.9%"}).expectations
    assert expectation.holds(Finding("", figures={"": {"share": 999 / 1000}}))
