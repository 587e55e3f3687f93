"""The HTML report, read as a browser would parse it."""

import re
import shlex
from functools import cache
from html.parser import HTMLParser
from xml.etree.ElementTree import TreeBuilder

import pytest
from typer.testing import CliRunner

from ringlab.cli.commands.experiments import app
from ringlab.lab import Anomaly, Experiment, run
from ringlab.lab.report import render
from ringlab.lab.report.cases import MOST_DRAWN, MOST_EXPLAINED, gather
from ringlab.lab.report.charts import LogScale, Scale, line
from ringlab.lab.report.diagram import MOST_STEPS
from ringlab.lab.report.overview import Overview
from tests.support.paths import ROOT

EXAMPLES = ROOT / "examples" / "experiments"


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.html, self._tree, self._open = html, TreeBuilder(), []
        self.feed(html)
        assert self._open == []
        self.root = self._tree.close()

    def handle_starttag(self, tag, attributes):
        if tag not in ("meta", "br"):
            self._open.append(tag)
            self._tree.start(tag, {name: value or "" for name, value in attributes})

    def handle_endtag(self, tag):
        assert self._open.pop() == tag
        self._tree.end(tag)

    def handle_data(self, data):
        if self._open:
            self._tree.data(data)

    def figure(self, number):
        return self.root.find(f".//section[@id='figure-{number}']")


def text(element):
    return " ".join("".join(element.itertext()).split())


def having(element, name):
    return [each for each in element.iter() if name in each.get("class", "").split()]


def labels(element, name):
    return [text(each) for each in having(element, name)]


def lanes(figure):
    return {text(lane): float(lane.find("text").get("x")) for lane in having(figure, "lane")}


def page_of(**keys):
    return Page(render(run(Experiment(**keys))))


@cache
def example(name):
    outcome = run(Experiment.load(EXAMPLES / f"{name}.yaml"))
    return outcome, Page(render(outcome))


def one_stale_read(fault, **keys):
    return page_of(
        clients=[
            {"name": "w", "node": "n1", "consistency": "ONE"},
            {"name": "r", "node": "n3", "consistency": "ONE"},
        ],
        operations=[
            {"at": "1s", "client": "w", "do": "write", "value": 7},
            {"at": "1.5s", "client": "r", "do": "read"},
        ],
        faults=[{"at": "500ms", "for": "2s"} | fault],
        duration="3s",
        checks=["stale_reads"],
        **keys,
    )


def test_diagram_shows_the_lost_mutation_the_stale_answer_and_the_hint():
    figure = one_stale_read({"partition": "n3"}).figure(1)
    x = lanes(figure)
    assert list(x) == ["w", "n1", "n2", "n3", "r"]
    arrows = labels(figure, "arrow")
    assert arrows[0] == "write 7 at ONE"
    assert {"mutation", "ack", "ok", "read at ONE", "returns nothing"} < set(arrows)
    assert arrows[-2:] == ["hint", "ack"]
    (lost,) = [arrow for arrow in having(figure, "arrow") if text(arrow) == "mutation lost"]
    start, _, end, _ = map(float, re.findall(r"[\d.]+", lost[0].get("d")))
    assert start == x["n1"] and x["n2"] < end < x["n3"] and having(lost, "cross")
    lane_at = {at: name for name, at in x.items()}
    notes = [(lane_at[float(note.find("text").get("x"))], text(note)) for note in having(figure, "note")]
    assert notes == [
        ("n1", "stores write 7"),
        ("n2", "stores write 7"),
        ("n3", "serves nothing"),
        ("n1", "keeps hint for n3"),
        ("n3", "stores write 7"),
    ]
    assert "in force: partition n3" in text(figure) and "2.500 s: partition n3 ends" in text(figure)


def test_a_slow_message_slopes_past_the_read_that_overtook_it():
    figure = one_stale_read({"link": ["n1", "n3"], "delay": "1s", "kind": "mutation"}).figure(1)
    heights = [
        (text(arrow), *map(float, re.findall(r"[\d.]+", arrow[0].get("d"))[1::2]))
        for arrow in having(figure, "arrow")
    ]
    ((label, left, arrived),) = [each for each in heights if each[1] != each[2]]
    assert label == "mutation"
    assert left < next(y for label, y, _ in heights if label == "returns nothing") < arrived


@pytest.mark.parametrize(
    ("name", "shown"),
    [
        ("zombie_data", ["stores remove", "hint for n3 expired", "advance 11d", "answers differ"]),
        ("hints_expire", ["no hint for n3", "ends with nothing"]),
        ("timestamp_tie", ["serves tied writes", "stamp "]),
        ("clock_skew", ["stamp "]),
        ("power_loss", ["stores add", "(power loss) begins", "read at ALL"]),
    ],
)
def test_first_diagram_of_an_example_shows_its_lesson(name, shown):
    drawing = text(example(name)[1].figure(1).find(".//svg"))
    assert [words for words in shown if words not in drawing] == []


def test_report_stands_alone_and_its_links_lead_somewhere():
    outcome, page = example("stale_read_at_one")
    elements = list(page.root.iter())
    assert not {"script", "link", "img", "iframe"} & {each.tag for each in elements}
    assert not re.search(r"https?:|@import|url\((?!#)", page.html)
    links = {each.get("href") for each in elements if each.tag == "a"}
    assert links and links <= {f"#{each.get('id')}" for each in elements}
    assert render(outcome) == page.html


def test_of_many_anomalies_all_are_listed_and_a_few_drawn():
    outcome = run(Experiment.load(EXAMPLES / "stale_read_at_one.yaml", {"clients.2.rate": 300}))
    page, anomalies = Page(render(outcome)), outcome.findings["stale_reads"].anomalies
    listing = having(page.root, "listing")[0]
    assert len(anomalies) > 1_000
    assert all(each.summary in text(item) for each, item in zip(anomalies, listing, strict=True))
    assert len(listing.findall(".//span")) == MOST_EXPLAINED
    drawn = [case.at for case in gather(outcome)["stale_reads"] if case.figure]
    assert len(drawn) == MOST_DRAWN and drawn[-1] - drawn[0] > 3
    assert f"Diagrams of {MOST_DRAWN}" in text(page.root)
    assert len(page.html) < 600_000


def test_a_rare_cause_gets_a_diagram():
    faults = [
        {"at": "1s", "partition": "n3", "for": "5s"},
        {"at": "9s", "link": ["n1", "n3"], "delay": "300ms", "kind": "mutation", "for": "300ms"},
    ]
    outcome = run(Experiment.load(EXAMPLES / "stale_read_at_one.yaml", {"faults": faults}))
    cases = gather(outcome)["stale_reads"]
    late = [case for case in cases if case.at > 9]
    assert 0 < len(late) < len(cases) / 10 and any(case.figure for case in late)


def test_users_text_stays_text():
    words = "<b id=x>\"A\" & 'b'</b></title></svg>{{ 1 + 1 }}"

    def check(history):
        return [Anomaly(history.ops[0], words)]

    def step(cluster):
        cluster.flush()

    check.__name__ = step.__name__ = words
    page = page_of(
        name=words,
        about=f"{words}\n\n`{words}`",
        schema={"options": {"comment": words}},
        clients={"name": words},
        faults=[{"at": "0s", "call": step}],
        duration="1s",
        checks=[check],
    )
    assert page.root.find(".//*[@id='x']") is None and "<b id" not in page.html
    assert text(page.root.find(".//h1")) == words
    assert [text(each) for each in having(page.root, "about")[0]] == [words, words]
    assert text(page.figure(1).find(".//summary")) == f"1 {words}"
    assert page.figure(1).find(".//svg").get("aria-label") == f"Messages: {words}"


def test_replay_command_gives_the_same_history(tmp_path):
    file = tmp_path / "it's mine.yaml"
    file.write_text("duration: 1s")
    first = [str(file), "--seed", "9", "--set", "clients.consistency=ONE", "--out", str(tmp_path / "a")]
    assert CliRunner().invoke(app, first).exit_code == 0
    (command,) = labels(Page((tmp_path / "a" / "report.html").read_text()).root, "command")
    program, subcommand, *again = shlex.split(command)
    assert (program, subcommand) == ("ringlab", "run")
    assert CliRunner().invoke(app, [*again, "--out", str(tmp_path / "b")]).exit_code == 0
    assert (tmp_path / "a" / "history.jsonl").read_bytes() == (tmp_path / "b" / "history.jsonl").read_bytes()


def test_an_unmet_expectation_is_said_in_words():
    (verdict,) = labels(one_stale_read({"partition": "n3"}, expect={"stale_reads": "none"}).root, "verdict")
    assert verdict.startswith("✗ NOT as expected: stale_reads ✗ not met Stale reads: none (found 1)")


@pytest.mark.parametrize(
    "keys", [{}, {"operations": []}, {"cluster": {"nodes": 1}, "clients": {"consistency": "TWO"}}]
)
def test_a_run_in_which_nothing_happens(keys):
    page = page_of(duration="1s", **keys)
    assert ("No anomaly found" if not keys else "No operation succeeded") in text(page.root)
    assert "No fault struck" in text(page.root)
    assert page.figure(1) is None


def test_a_run_without_events_still_lists_its_anomalies():
    outcome = run(Experiment.load(EXAMPLES / "clock_skew.yaml"), explain=False)
    page = Page(render(outcome))
    assert page.figure(1) is None
    assert outcome.findings["lost_writes"].anomalies[0].summary in text(page.root)


def test_an_outage_shows_on_the_faults_axis_and_only_for_those_who_suffer_it():
    chart = Overview(example("quorum_under_partition")[0], {})
    (fault,), (majority, minority) = chart.faults, chart.traffic
    assert (fault.left, fault.right) == (chart.x(5), chart.x(45))
    assert not majority.waits and not majority.bars["failed"] and minority.bars["failed"]
    assert fault.left <= float(re.match(r"M([\d.]+)", minority.waits)[1]) <= chart.x(5.5)


def test_overlapping_faults_never_cover_each_other():
    chaos = {"kinds": ["loss", "delay", "partition", "slow_disk"], "every": "200ms", "for": "1s..4s"}
    clients = {"consistency": "ONE", "timeout": "200ms", "retries": 1, "count": 3}
    outcome = run(Experiment(faults=[{"random": chaos}], clients=clients, duration="10s"))
    bars = Overview(outcome, {}).faults
    assert len(bars) == len(outcome.schedule.steps) >= 40
    assert not [
        (a, b) for a in bars for b in bars if a is not b and a.y == b.y and a.left <= b.left < a.right
    ]
    assert Page(render(outcome)).figure(1) is not None


def test_of_fifty_nodes_only_those_involved_get_a_lane():
    cluster = {"nodes": 50, "num_tokens": 1}
    keys = {
        "cluster": cluster,
        "clients": [{"name": "fast", "skew": "1s"}, {"name": "true"}],
        "operations": [
            {"at": "0s", "client": "fast", "do": "write", "value": 1},
            {"at": "100ms", "client": "true", "do": "write", "value": 2},
        ],
        "duration": "200ms",
        "finally_": [],
        "checks": ["lost_writes"],
    }
    assert len(lanes(page_of(**keys).figure(1))) <= 3 + 3 + 3  # Clients, coordinators, replicas.
    crowded = page_of(**keys, schema={"replication": 50}).figure(1)
    assert len(having(crowded, "arrow") + having(crowded, "note")) == MOST_STEPS
    assert "did not fit" in text(crowded)


def test_scales_put_ticks_on_round_values():
    assert Scale(0, 15, 0, 150).ticks(4) == [(0, 0), (50, 5), (100, 10), (150, 15)]
    assert [tick.value for tick in Scale(0, 0.3, 0, 1).ticks(3)] == [0, 0.1, 0.2, 0.3]
    assert LogScale.covering([0, 2, 70], 100, 0).ticks() == [(100, 1), (50, 10), (0, 100)]
    assert Scale(0, 1, 10, 20)(5) == 20
    assert line([(0, 1), (2, 3), None, (4, 5)]) == "M0 1h0L2 3M4 5h0"
