"""Short reprs, rich displays, data frames and scripts."""

from html.parser import HTMLParser

import pytest

from ringlab import ClusterError, Simulation, lab
from ringlab.placement import Layout, movement
from tests.support.paths import ROOT
from tests.support.simulated import launch, without

MARKUP = "<script>$a$</script>"


class Shown(HTMLParser):
    def __init__(self, result):
        super().__init__()
        self.tags, self.text, self.framed = [], "", ""
        self.feed(result._repr_html_())

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.framed += dict(attributes).get("srcdoc", "")

    def handle_data(self, data):
        self.text += data


@pytest.fixture(scope="module")
def results():
    layout = {MARKUP: {MARKUP: 3}}
    cluster = launch(table="(k int, c int, v text, PRIMARY KEY (k, c))", datacenters=layout)
    with cluster.events() as events:
        for c in range(120):
            cluster.execute("INSERT INTO t (k, c, v) VALUES (1, ?, ?)", [c, MARKUP], consistency="ALL")
    with without(cluster, "n3"):
        cluster.execute("UPDATE t SET v = 'newer' WHERE k = 1 AND c = 110", consistency="QUORUM")
    ring = Layout.build(datacenters={MARKUP: {MARKUP: 60}}, num_tokens=2)
    experiment = lab.Experiment(name=MARKUP, duration="2s", clients={"consistency": "ONE"})
    outcome = lab.run(experiment)
    return {
        "rows": cluster.execute("SELECT * FROM t", node="n1"),
        "status": cluster.status(),
        "location": cluster.where("ks.t", 1),
        "replicas": cluster.replicas("ks.t", 1),
        "events": events,
        "layout": ring,
        "ownership": ring.ownership,
        "walk": ring.where("ada"),
        "movement": movement(ring, ring.add(1)),
        "outcome": outcome,
        "history": outcome.history,
        "sweep": lab.sweep(experiment, 2, {"clients.rate": [5, 10]}, jobs=1),
    }


def test_every_repr_is_short_and_users_text_stays_text(results):
    for name, result in results.items():
        assert len(repr(result)) < 1_200, name
        assert "script" not in Shown(result).tags, name
    for name in "rows", "status", "replicas", "layout", "ownership", "walk":
        assert MARKUP in Shown(results[name]).text, name
    for name in "outcome", "sweep":
        assert "&lt;script&gt;$a$" in Shown(results[name]).framed


def test_what_is_left_out_is_counted(results):
    rows = results["rows"]
    assert f"and {120 - repr(rows).count('Row(')} more" in repr(rows)
    assert str(rows).count("Row(") == 120
    assert Shown(rows).tags.count("tr") == 51 and Shown(rows).text.endswith("And 70 more.")
    assert "later events did not fit" in Shown(results["events"]).text


def test_the_cell_on_which_replicas_differ_comes_first(results):
    text = Shown(results["replicas"]).text
    assert "differ" in text and text.index("newer") < text.index("c=0")


def test_values_are_shown_as_cqlsh_shows_them():
    cluster = launch(table="(k int PRIMARY KEY, f float, d duration, l list<float>, n int)")
    cluster.execute("INSERT INTO t (k, f, d, l) VALUES (1, 19.99, 90m, [0.1])", consistency="ALL")
    assert Shown(cluster.execute("SELECT f, d, l, n FROM t")).text.endswith("19.991h30m[0.1]null")


def test_a_lost_message_is_drawn_as_lost():
    cluster = launch()
    cluster.partition("n3")
    with cluster.events() as events:
        cluster.execute("INSERT INTO t (k, c) VALUES (1, 1)", node="n1", consistency="QUORUM")
    assert Shown(events).text.count("mutation (lost)") == 1
    assert Shown(events).text.count("mutation") == 2


def test_data_frames_keep_every_digit(results):
    history, frame = results["history"], results["history"].to_frame()
    assert list(frame["id"]) == [op.id for op in history.ops]
    assert list(frame["timestamp"].dropna()) == [op.timestamp for op in history.ops if op.timestamp]
    assert frame["latency"].max() == max(op.end - op.start for op in history.ops)
    runs = results["sweep"].to_frame()
    assert (list(runs["seed"]), list(runs["availability.share"])) == ([1, 2, 1, 2], [1] * 4)
    assert results["rows"].to_frame().shape == (120, 3)


@pytest.mark.parametrize("form", [str, lambda path: path, lambda path: path.read_text()])
def test_a_script_is_a_file_or_its_text(form):
    cluster = Simulation()
    cluster.execute_script(form(ROOT / "examples/shop.cql"))
    assert cluster.execute_script("USE shop; -- a; comment\nSELECT count(*) FROM orders") == [(3,)]


@pytest.mark.parametrize(
    ("script", "message"),
    [
        ("USE system;\n\nSELECT * FROM absent;", "line 3: .*absent"),
        ("USE system;\nCOPY t FROM 'a.csv';", "line 2: COPY is a command of cqlsh"),
        ("absent.cql", "cannot read absent.cql"),
    ],
)
def test_a_scripts_mistake_has_its_line(script, message):
    with pytest.raises(ClusterError, match=message):
        Simulation(nodes=1).execute_script(script)


def test_describe_keeps_its_lines():
    assert "t (\n    k int,\n" in Shown(launch().execute("DESCRIBE TABLE t")).text
