"""A walk of the public API: every parameter refuses a wrong argument with a documented error."""

import inspect
import math
from contextlib import suppress
from typing import Any, get_args, get_type_hints

import pytest

import ringlab
from ringlab import Cluster, ClusterError, Column, Simulation, SpecError, lab, placement
from ringlab.cluster.deploy.deployment import Deployment
from ringlab.config.spec import KEYS
from ringlab.lab.experiment.definition import _KEYS as EXPERIMENT_KEYS
from ringlab.model.errors import InvalidRequest, RequestError
from ringlab.model.types import SCALARS
from ringlab.pytest_plugin.pool import Pool
from ringlab.util.user_errors import UsageError
from tests.support.processes import keyspace

JUNK = [None, True, -1, 2**70, 1.5, math.nan, math.inf, "", "x\0", "\ud800", b"x", [None], [1.5], {"a": 1}]
# What a check or a workload of the user's is made of. These take no part in a call of the API.
PARTS = {"Anomaly", "Finding", "Intent", "Op", "Session", "Workload"}
BUILT_BY_RINGLAB = {
    "ColumnFamily",
    "SuperColumnFamily",
    "Layout",
    "Outcome",
    "Exploration",
    "Sweep",
    "Deployment",
}


def simulation():
    cluster = Simulation(nodes=2, num_tokens=1)
    cluster.execute(keyspace("ks", 1))
    cluster.execute("CREATE TABLE ks.t (k int PRIMARY KEY, v text)")
    return cluster


def experiment():
    return lab.Experiment(duration="50ms", cluster={"nodes": 1}, workload={"keys": 1})


def layout():
    return placement.Layout.build(nodes=2, num_tokens=1)


INSTANCES = {
    "Simulation": simulation,
    "Cluster": Cluster,
    "Deployment": lambda: object.__new__(Deployment),
    "ColumnFamily": lambda: simulation().column_family("ks.plain"),
    "SuperColumnFamily": lambda: simulation().super_column_family("ks.super"),
    "Layout": layout,
    "Experiment": experiment,
    "History": lambda: lab.History([]),
    "Outcome": lambda: lab.run(experiment()),
    "Sweep": lambda: lab.sweep(experiment(), 1, jobs=1),
    "Exploration": lambda: lab.explore(lambda: None, 1, jobs=1, nodes=1),
}
# For the parameters beside the one under test. Any other that has no default is given "n1".
SOUND = {
    "what": lambda: "handoff",
    **dict.fromkeys(["layout", "before", "after"], layout),
    **{"experiment": experiment, "cluster": simulation, "action": lambda: print, "overrides": dict},
    **{"duration": lambda: 1, "seeds": lambda: 1, "count": lambda: 1, "replication": lambda: 1, "ops": list},
    **{"columns": lambda: {"a": "b"}, "keys": lambda: ["a"], "table": lambda: "ks.t", "target": lambda: "n2"},
    "token": lambda: 1,
    "cql": lambda: "SELECT * FROM ks.t WHERE k = 1",
    **dict.fromkeys(["main", "function"], lambda: print),
    "anomaly": lambda: lab.Anomaly(lab.Op(1, "c", "read", 0, None, "ok", 0, 0), ""),
}


def surface():
    """The name of each public function and method, and a function that makes something to call."""
    for name, make in INSTANCES.items():
        kind = type(make())
        if name not in BUILT_BY_RINGLAB:
            yield name, kind.__init__, lambda kind=kind: kind
        for method, function in inspect.getmembers(kind, inspect.isroutine):
            if not method.startswith("_") and callable(function):
                yield f"{name}.{method}", function, lambda make=make, method=method: getattr(make(), method)
    for module in lab, placement:
        for name in module.__all__:
            if inspect.isfunction(function := getattr(module, name)):
                yield name, function, lambda function=function: function


def parameters_of(function):
    return [each for each in inspect.signature(function).parameters.values() if each.name != "self"]


SURFACE = {name: (function, make) for name, function, make in surface() if parameters_of(function)}


def call(target, changed, value):
    args, keywords = [], {}
    for each in parameters_of(target):
        if each.name == changed and each.kind == each.VAR_KEYWORD:
            keywords["no_such_option"] = value
        elif each.name == changed:
            args.append(value) if each.kind == each.VAR_POSITIONAL else keywords.update({changed: value})
        elif each.default is each.empty and each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD):
            is_file = (getattr(target, "__name__", ""), each.name) == ("weigh", "keys")
            sound = "rows.csv" if is_file else SOUND.get(each.name, lambda: "n1")()
            keywords.update({each.name: sound}) if changed in keywords else args.append(sound)
    return target(*args, **keywords)


@pytest.fixture(autouse=True)
def in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("RINGLAB_DIR", raising=False)


def test_the_walk_reaches_every_exported_class():
    exported = [getattr(module, name) for module in (ringlab, lab, placement) for name in module.__all__]
    classes = {
        each.__name__ for each in exported if isinstance(each, type) and not issubclass(each, Exception)
    }
    assert classes - set(INSTANCES) == PARTS | {"Column", "SuperColumn"}
    assert {"Simulation.add", "Cluster.attach", "Layout.of", "Outcome.save", "sweep"} <= set(SURFACE)


@pytest.mark.parametrize("name", SURFACE)
def test_a_value_of_no_known_type_is_refused_by_the_name_of_its_parameter(name):
    function, make = SURFACE[name]
    hints, target = get_type_hints(function), make()
    for each in parameters_of(function):
        if hints[each.name] not in (Any, object):
            with pytest.raises(
                SpecError if name.startswith("Experiment") else UsageError, match=f"^{each.name}: "
            ):
                call(target, each.name, object())
            if bool not in (hints[each.name], *get_args(hints[each.name])):
                with pytest.raises((UsageError, SpecError), match=f"^{each.name}: "):
                    call(target, each.name, True)


@pytest.mark.parametrize(
    "name", [name for name in SURFACE if not name.startswith(("Cluster.", "Deployment."))]
)
def test_no_argument_raises_an_undocumented_error(name):
    function, make = SURFACE[name]
    target, undocumented = make(), []
    for each in parameters_of(function):
        for value in JUNK:
            if name == "sweep" and value in (None, True) and each.name != "seeds":
                continue  # These are sound, and would start processes.
            if name == "explore" and (value is None or (each.name, value) == ("limit", 1.5)):
                continue  # Likewise.
            try:
                with suppress(ClusterError, SpecError, RequestError, FileNotFoundError):
                    call(target, each.name, value)
            except Exception as error:
                undocumented.append(f"{each.name}={value!r}: {error!r}")
    assert not undocumented


@pytest.mark.parametrize("key", [*KEYS, "path", "nodez"])
def test_a_description_refuses_a_wrong_key_or_value_however_it_is_given(key, tmp_path):
    (file := tmp_path / "cluster.yaml").write_text("nodes: 1")
    takers = [Simulation, placement.Layout.build, lambda **keys: Cluster(file, **keys)]
    takers += [
        lambda file=file, **keys: Pool(file, None, 1).describe(keys),
        lambda **keys: Pool(None, 1, 1).describe(keys),
    ]
    for take in takers:
        for value in object(), 1.5, math.nan, [True]:
            with pytest.raises((SpecError, UsageError), match=key):
                take(**{key: value})


@pytest.mark.parametrize(
    ("values", "options", "message"),
    [
        ("ab", {}, "values: expected a list or a mapping, found 'ab'"),
        (b"\1\2", {}, "values: expected a list"),
        ({1, "a"}, {}, "values: expected a list"),
        ({"k": 1}, {}, "no value was given for the marker 'text'"),
        ({"k": 1, "text": "a", "w": 2}, {}, "no marker named 'w'; its markers are k, text"),
        ([1, "a"], {"timestamp": 1.7e15}, "timestamp: expected a whole number or None"),
        ([1, "a"], {"timestamp": 2**63}, "timestamp: must be from"),
        ([1, "a"], {"timestamp": -(2**63)}, "timestamp: must be from"),
        ([1, "a"], {"consistency": 4}, "consistency: expected text, found 4"),
        ([1, "a"], {"page_size": -1}, "page_size: must be from 0"),
        ([1, "a"], {"timeout": math.nan}, "timeout: nan is no duration"),
        ([1, "a"], {"timestmp": 1}, "did you mean timestamp"),
    ],
)
def test_a_refused_statement_stores_nothing(values, options, message):
    cluster = simulation()
    with pytest.raises(UsageError, match=message):
        cluster.execute("INSERT INTO ks.t (k, v) VALUES (:k, :text)", values, **options)
    cluster.sleep("1s")
    assert cluster.execute("SELECT * FROM ks.t") == []


@pytest.mark.parametrize("key", [*EXPERIMENT_KEYS, "nodez"])
def test_an_experiment_refuses_a_wrong_key_or_value(key):
    for value in object(), b"x", [object()], {"a": object()}, *[math.nan] * (key != "about"):
        with pytest.raises(SpecError, match=key):
            lab.Experiment(**{key: value})


@pytest.mark.parametrize(
    "type", [*sorted(set(SCALARS) - {"counter"}), "set<int>", "map<int, int>", "tuple<int>"]
)
def test_a_value_is_refused_or_can_be_read_back(type):
    cluster = simulation()
    cluster.execute(f"CREATE TABLE ks.typed (k int PRIMARY KEY, v {type})")
    for value in *JUNK, object(), 10**400:
        with suppress(InvalidRequest):
            cluster.execute("INSERT INTO ks.typed (k, v) VALUES (1, ?)", [value])
        assert len(cluster.execute("SELECT * FROM ks.typed")) == 1


def test_a_mapping_binds_by_name():
    cluster = simulation()
    cluster.execute("UPDATE ks.t USING TTL :n SET v = :v WHERE k = :n", {"v": "hello", "n": 70}, timeout="5s")
    assert cluster.execute("SELECT k, v FROM ks.t WHERE k = ?", {"k": 70}) == [(70, "hello")]


def test_a_statement_has_the_values_that_it_was_submitted_with():
    cluster, values = simulation(), [1, "sent"]
    write = cluster.submit("INSERT INTO ks.t (k, v) VALUES (?, ?)", values)
    values[1] = "changed"
    write.result()
    assert cluster.execute("SELECT v FROM ks.t") == [("sent",)]


@pytest.mark.parametrize("tokens", [[2**63 / 3], [True], ["7"], "7", [2**63], range(2_000)], ids=str)
def test_a_node_with_wrong_tokens_is_not_added(tokens):
    cluster = simulation()
    before = cluster.membership
    with pytest.raises(UsageError, match="token"):
        cluster.add(tokens=tokens)
    assert cluster.membership == before


@pytest.mark.parametrize("wrong", [{"timestamp": 1.5}, {"ttl": -1}, {"value": 7}], ids=str)
def test_one_wrong_column_keeps_all_from_being_written(wrong):
    family = simulation().column_family("ks.plain")
    columns = [Column(b"%d" % number, b"") for number in range(600)]
    with pytest.raises(UsageError):
        family.insert("key", [*columns, Column(**{"name": b"last", "value": b""} | wrong)])
    assert family.rows() == {}


def test_a_generator_is_checked_without_being_used_up():
    cluster = simulation()
    with pytest.raises(UsageError, match="targets: "):
        cluster.kill(each for each in ["n1", 2])
    assert cluster.kill(each for each in ["n1", "n2"]) == ["n1", "n2"]


def test_a_path_may_be_text(tmp_path):
    outcome = lab.run(experiment())
    outcome.save("run")
    outcome.history.save("history.jsonl")
    lab.sweep(experiment(), 1, jobs=1).save("sweep")
    assert lab.History.load("history.jsonl").ops == outcome.history.ops
    assert (tmp_path / "run/report.html").exists() and (tmp_path / "sweep/sweep.csv").exists()


def test_a_subclass_of_the_users_keeps_its_own_conventions():
    class Mine(Simulation):
        def double(self, number: int):
            return 2 * number

    assert Mine(nodes=1).double(0.5) == 1


def test_an_option_that_the_driver_refuses_is_a_usage_error():
    with Cluster(nodes=1) as cluster, pytest.raises(UsageError, match="no_such_option"):
        cluster.connect(no_such_option=1)
