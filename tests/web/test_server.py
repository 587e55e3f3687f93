"""`ringlab ui` as its page calls it, against real nodes."""

import json
import re
import signal
from contextlib import closing
from http.client import HTTPConnection
from urllib.parse import urlsplit

import pytest

import ringlab
from ringlab.util.user_errors import ClusterError
from ringlab.web.server import serve
from tests.support.processes import Shell, until
from tests.support.web import serving


class Caller:
    def __init__(self, process, url):
        self.process, self.url = process, urlsplit(url)

    def send(self, method, path, body=None, **headers):
        usual = {"Authorization": f"Bearer {self.url.fragment}", "Origin": f"http://{self.url.netloc}"}
        with closing(HTTPConnection(self.url.netloc)) as connection:
            connection.request(method, path, body, {k: v for k, v in (usual | headers).items() if v})
            response = connection.getresponse()
            return response.status, response.headers, response.read()

    def __call__(self, call, status=200, **fields):
        found, _, body = self.send("POST", f"/api/{call}", json.dumps(fields))
        assert found == status, body
        return json.loads(body)

    def run(self, cql, node="n1", consistency="ALL"):
        return self("statement", cql=cql, node=node, consistency=consistency)


@pytest.fixture(scope="module")
def cluster():
    with ringlab.Cluster(nodes=3, settings={"write_request_timeout": "1s"}) as cluster:
        yield cluster


@pytest.fixture(scope="module")
def call(cluster):
    with serving(cluster) as served:
        caller = Caller(*served)
        caller("sample", node="n1")
        yield caller


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Authorization": None}, 401),
        ({"Authorization": "Bearer guess"}, 401),
        ({"Authorization": "Bearer é"}, 401),
        ({"Origin": "http://site.example"}, 403),
        ({"Origin": "http://127.0.0.1:1"}, 403),
        ({"Origin": "null"}, 403),
        ({"Host": "site.example", "Origin": "http://site.example"}, 403),
        ({"Host": "site.example", "Origin": None}, 403),
    ],
)
def test_a_stranger_kills_nothing(call, cluster, headers, status):
    assert call.send("POST", "/api/command", '{"name": "kill", "targets": ["n1"]}', **headers)[0] == status
    assert cluster.is_running("n1")


def test_only_the_page_is_served_and_under_a_strict_policy(call):
    status, headers, body = call.send("GET", "/", Authorization=None, Origin=None)
    assert (status, call.url.hostname) == (200, "127.0.0.1")
    assert call.url.fragment.encode() not in body
    policy = headers["Content-Security-Policy"]
    assert "default-src 'none'" in policy and "frame-ancestors 'none'" in policy and "unsafe" not in policy
    assert call.send("GET", "/", Host="site.example", Origin=None)[0] == 403
    linked = re.findall(r'(?:href|src)="([\w/]+\.(?:css|js|svg))"', body.decode())
    assert "css/page.css" in linked and {call.send("GET", f"/{name}")[0] for name in linked} == {200}
    assert call.send("GET", "/../server.py")[0] == 404
    assert call.send("GET", "/api/state", Authorization=None)[0] == 405


@pytest.mark.parametrize(
    ("name", "body", "status", "message"),
    [
        ("command", "{", 400, "truncated"),
        ("command", '{"name": "down"}', 400, "Invalid enum value"),
        ("command", '{"name": "kill"}', 400, "name at least one node"),
        ("command", '{"name": "add", "targets": ["n9"]}', 400, "no node named 'n9'"),
        ("command", '{"name": "start", "targets": ["n1"]}', 409, "already running"),
        ("command", '{"name": "delay", "targets": ["n1"], "by": "soon"}', 400, "soon"),
        ("partition", '{"table": "sample.users", "key": ["a", "b"]}', 400, "a value for each column"),
        ("partition", '{"table": "sample.gone", "key": ["a"]}', 400, "does not exist"),
        ("statement", '{"cql": "x", "node": "n9", "consistency": "ONE"}', 400, "no node named 'n9'"),
        ("statement", '{"cql": "x", "node": "n1", "consistency": "MOST"}', 400, "no consistency level"),
        ("story", '{"trace": 5}', 400, "forgotten"),
        pytest.param("statement", " " * 70_000, 413, "64 KiB", id="long"),
    ],
)
def test_bad_input_gets_one_line(call, name, body, status, message):
    found, _, answer = call.send("POST", f"/api/{name}", body)
    assert found == status and message in json.loads(answer)["error"]


def test_the_state_and_a_key_are_the_clusters(call, cluster):
    state = call("state", table="sample.users")
    assert [(node["state"], round(node["owns"], 6)) for node in state["nodes"]] == [("up", 1)] * 3
    assert sum(each["share"] for each in state["ranges"]) == pytest.approx(1)
    found, location = call("partition", table="sample.users", key=["bo"]), cluster.where("sample.users", "bo")
    assert found["token"] == str(location.token)
    assert [step["node"] for step in found["walk"] if step["taken"]] == location.replicas
    [held] = [each for each in state["ranges"] if (found["turn"] - each["start"]) % 1 < each["share"]]
    assert held["replicas"] == location.replicas


def test_a_story_grows_after_the_answer(call):
    call("command", name="partition", targets=["n3"])
    told = call.run("UPDATE sample.users SET city = 'Rome' WHERE name = 'bo'", "n2", "QUORUM")
    [write] = [step for step in told["steps"] if step["label"] == "write"]
    assert {(a["source"], a["target"], a["fate"]) for a in write["arrows"]} == {
        ("n2", "n1", "arrived"),
        ("n2", "n3", "lost"),
    }
    [city] = call("partition", table="sample.users", key=["bo"])["items"]
    assert [(v["value"], v["wins"]) for v in city["versions"]] == [("'Rome'", True), ("'Oslo'", False)]
    until(lambda: "keeps a hint" in [step["label"] for step in call("story", trace=told["trace"])["steps"]])
    assert call("command", name="heal") == {"said": "Healed 1 fault."}


def test_results_are_bounded_and_use_outlasts_a_change_of_coordinator(call):
    call.run("USE sample")
    call.run("CREATE TABLE wide (k int, c int, v text, m map<text, blob>, PRIMARY KEY (k, c))")
    inserts = " ".join(f"INSERT INTO wide (k, c) VALUES (0, {c})" for c in range(120))
    call.run(f"BEGIN UNLOGGED BATCH {inserts} APPLY BATCH")
    call.run(f"UPDATE wide SET v = '{'x' * 5_000}', m = {{'a': 0xff}} WHERE k = 0 AND c = 0")
    answer = call.run("SELECT v, m FROM wide WHERE k = 0", "n2")["answer"]
    assert (len(answer["rows"]), answer["more"]) == (100, True)
    assert answer["rows"][:2] == [["x" * 199 + "…", "{'a': 0xff}"], [None, None]]
    found = call("partition", table="sample.wide", key=["0"])
    assert (len(found["items"]), found["left_out"] > 0) == (60, True)


def test_values_of_every_shape_are_spelled_as_cqlsh_does(call):
    call.run("CREATE TYPE sample.point (x float, at timestamp)")
    cells = {
        "float": ("19.99", "19.99"),
        "list<float>": ("[19.99, 1]", "[19.99, 1]"),
        "duration": ("90m", "1h30m"),
        "timestamp": ("0", "1970-01-01 00:00:00.000000+0000"),
        "set<timestamp>": ("{4611686018427387904}", "{'4611686018427387904'}"),
        "vector<float, 2>": ("[0.1, 2]", "[0.1, 2]"),
        "map<text, frozen<tuple<boolean, inet>>>": ("{'a': (true, '::1')}", "{'a': (True, '::1')}"),
        "frozen<point>": ("{x: 0.1}", "{x: 0.1, at: null}"),
    }
    names = ", ".join(f"c{number}" for number in range(len(cells)))
    columns = ", ".join(f"c{number} {type}" for number, type in enumerate(cells))
    written, shown = zip(*cells.values(), strict=True)
    call.run(f"CREATE TABLE sample.shapes (k int PRIMARY KEY, {columns})")
    call.run(f"INSERT INTO sample.shapes (k, {names}) VALUES (0, {', '.join(written)})")
    assert call.run(f"SELECT {names} FROM sample.shapes")["answer"]["rows"] == [list(shown)]


def test_an_error_of_the_coordinators_is_an_answer(call):
    assert call.run("SELEC")["answer"]["error"] == "Refused"


def test_with_no_cluster_there_is_one_line(tmp_path):
    status, output, errors = Shell(tmp_path).run("ui")
    assert (status, output, errors.count("\n")) == (1, "", 1) and "ringlab up" in errors


def test_a_taken_port_and_a_second_listener_are_refused(call, cluster):
    with pytest.raises(ClusterError, match="choose another --port"):
        serve(cluster, call.url.port, print)
    with pytest.raises(ClusterError, match="already listening"):
        serve(cluster, 0, print)


def test_a_listener_that_was_killed_blocks_no_other(call, cluster):
    call.run("SELECT * FROM sample.users")
    call.process.send_signal(signal.SIGKILL)
    call.process.wait()
    with cluster.events(gossip=False) as heard:
        cluster.flush("sample.users", node="n1")
    assert "flushed" in {event.kind for event in heard}
    assert "served" not in {event.kind for event in heard}
    assert not any(path.exists() for path in cluster.folder.event_files())
