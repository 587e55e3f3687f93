"""The benchmarks' arithmetic, and that their checks can fail. Nothing here is timed."""

import json
import re

import pytest

import ringlab
from bench import compare, gocql, growth, report, simulation, traffic
from bench.measures import MEASURES, MODES, Plan
from bench.report import Comparison, Failure, Figure, Target
from bench.workloads import WORKLOADS

PLAN = Plan(MEASURES, MODES, 3, 2, 1_000_000)
TENFOLD = Target("10", least=10)


@pytest.mark.parametrize(
    ("figure", "text"),
    [(0.0, "0"), (0.04567, "0.0457"), (1.0, "1.00"), (9.996, "10.0"), (12_345.6, "12,300"), (1_001, "1,001")],
)
def test_numbers_have_three_significant_digits(figure, text):
    assert report.number(figure) == text


def test_a_row_has_medians_ranges_and_their_ratio():
    row = Comparison("Start", "s", TENFOLD).row([9.0, 1.0, 2.0], [20.0, 30.0, 10.0])
    assert row == ["Start", "2.00 s (1.00 to 9.00)", "20.0 s (10.0 to 30.0)", "10.0", "10", "met"]


@pytest.mark.parametrize(
    ("options", "ours", "theirs", "ratio", "verdict"),
    [
        ({}, 1.0, 9.999, "10.0", "**missed**"),  # Rounding meets no target.
        ({"more_is_better": True}, 200.0, 10.0, "20.0", "met"),
        ({"more_is_better": True}, 10.0, 200.0, "0.0500", "**missed**"),
        ({"noise": 10}, 0.0, 3.0, "", "both next to nothing"),
        ({"noise": 10}, 0.0, 500.0, "over 50.0", "met"),
        ({"noise": 10}, 0.1, 50.0, "over 5.00", "**missed**"),
        ({"noise": 10}, 50.0, 0.0, "under 0.200", "**missed**"),
    ],
)
def test_verdicts(options, ours, theirs, ratio, verdict):
    assert Comparison("", "", TENFOLD, **options).row([ours], [theirs])[3:] == [ratio, "10", verdict]


def test_one_side_alone_gets_no_verdict():
    assert Comparison("Start", "s", TENFOLD).row([1.0], []) == ["Start", "1.00 s", "", "", "10", ""]


def test_ringlab_on_its_own_is_judged_by_its_median():
    assert Figure("", [100.0, 130.0, 121.0], "s", Target("120", most=120)).row()[-1] == "**missed**"
    assert growth.row("", "ms", [2.0], [2.8])[3:] == ["1.40", "1.5", "met"]
    assert growth.row("", "MB", [50.0], [70.0])[3:] == ["1.40", "1.25", "**missed**"]


def test_a_rate_is_level_once_it_stops_rising():
    assert not report.levelled_off([100] * 5)
    assert not report.levelled_off([100, 102, 104, 106, 108, 110])
    assert report.levelled_off([10, 50, 100, 98, 101, 99, 103, 100])


def test_titles_can_name_saved_figures():
    titles = [each.title for each in (*PLAN.comparisons(), *(c for w in PLAN.requests() for c in w[1:]))]
    assert len(titles) == len(set(titles)) == 15 + 3 * (len(WORKLOADS) + 1)


def test_the_client_has_every_workload_and_no_other():
    source = (gocql.SOURCE / "workloads.go").read_text()
    assert re.findall(r'^\t"([\w-]+)": +{', source, re.MULTILINE) == list(WORKLOADS)


def test_workloads_end_with_their_geometric_means():
    def side(*figures):
        titles = [each.title for workload in PLAN.requests()[:2] for each in workload[1:]]
        return {title: [figure] for title, figure in zip(titles, figures, strict=True)}

    ours, theirs = side(1.0, 1.0, 800.0, 4.0, 1.0, 50.0), side(8.0, 2.0, 100.0, 2.0, 8.0, 200.0)
    _, second, means = compare.request_rows(PLAN.requests()[:2], ours, theirs)
    assert second[1:] == [
        "50.0",
        "200",
        "0.250, **missed** 1",
        "4.00",
        "2.00",
        "0.500, **missed** 0.8",
        "8.00",
    ]
    assert means == ["Geometric mean", "", "", "1.41, **missed** 2", "", "", "2.00", "4.00"]
    assert len(compare.request_rows(PLAN.requests()[:2], ours, {})) == 2


def test_figures_of_another_machine_are_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(report, "machine", lambda: "this")
    report.save(file := tmp_path / "side.json", {"Start": [1.5]})
    assert report.load(file) == {"Start": [1.5]}
    file.write_text(json.dumps({"machine": "that", "samples": {}}))
    with pytest.raises(Failure, match="another machine: that"):
        report.load(file)


def test_each_byte_between_nodes_is_counted_where_it_is_received():
    listing = (
        "0 0 127.0.0.1:7000 127.0.0.1:41000 cubic bytes_sent:5 bytes_acked:5 bytes_received:700 segs_out:3\n"
        "0 0 127.0.0.1:41000 127.0.0.1:7000 cubic bytes_sent:700 bytes_acked:701 bytes_received:5\n"
        "0 0 127.0.0.1:41002 127.0.0.2:7000 cubic bytes_acked:1 segs_out:2\n"
    )
    assert list(traffic.received(listing).values()) == [700, 5, 0]


def test_a_client_that_fails_fails_the_run(monkeypatch):
    monkeypatch.setattr(gocql, "PROGRAM", "false")
    with pytest.raises(Failure, match="the client's read failed"):
        gocql.Client(["127.0.0.1"], 0).run("read")


def test_a_wrong_answer_fails_the_run():
    with ringlab.Simulation(nodes=3) as cluster:
        simulation.create_table(cluster)
        simulation.write_and_read(cluster, 1, "n1", "n2")
        cluster.execute("UPDATE ks.t SET v = 7 WHERE k = 2", consistency="ALL", timestamp=2**62)
        with pytest.raises(Failure, match="wrong answer"):
            simulation.write_and_read(cluster, 2, "n1", "n2")
