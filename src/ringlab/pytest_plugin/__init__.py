"""Fixtures that put a cluster under an application's tests (see docs/testing.md).

Starting a cluster costs far more than tidying one, so tests borrow clusters from a pool, and what a test did
is undone when it ends. Each pytest process has its own pool on free ports, which is all that xdist needs.

pytest loads this module in every run. It has no automatic fixture, and imports the rest only for a test
that asks for a cluster. A test marked `ringlab_explore` gets a new simulation for each seed instead.
"""

from __future__ import annotations

from collections.abc import Generator, Iterator
from contextlib import closing, nullcontext
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from ringlab import Cluster, Simulation
    from ringlab.config.spec import ClusterSpec
    from ringlab.pytest_plugin.exploring import ExploredTest
    from ringlab.pytest_plugin.pool import Pool
    from ringlab.pytest_plugin.schema import Sources
    from ringlab.pytest_plugin.shared import SharedCluster

_BORROWED: pytest.StashKey[SharedCluster] = pytest.StashKey()
_EXPLORED: pytest.StashKey[ExploredTest] = pytest.StashKey()
_SUITE_CLUSTER = "ringlab_suite_cluster"
_keyspace_numbers = count(1)


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addini("ringlab_file", "The cluster.yaml of ringlab_cluster.")
    parser.addini("ringlab_nodes", "The number of nodes in ringlab_cluster.")
    parser.addini("ringlab_schema", "CQL files to run in each ringlab_keyspace.", type="paths")
    parser.addini("ringlab_max_clusters", "How many clusters each process keeps running.", default="3")
    group = parser.getgroup("ringlab", "tests marked ringlab_explore")
    group.addoption("--ringlab-seeds", type=int, metavar="N", help="Run this many seeds of each test.")
    group.addoption("--ringlab-seed", metavar="SEED", help="Replay one run, such as 17 or 17:a3f2,09c1.")


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line(
        "markers",
        "ringlab(**keys): describes ringlab_cluster with the keys of cluster.yaml, such as nodes=5.",
    )
    config.addinivalue_line(
        "markers",
        "ringlab_explore(seeds=100, faults=None, limit='1h'): "
        "runs the test in a simulation once for each seed, under faults that the seed draws.",
    )
    if config.getoption("ringlab_seeds") is not None or config.getoption("ringlab_seed") is not None:
        from ringlab.pytest_plugin.exploring import check_options

        check_options(config)


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_setup(item: pytest.Item) -> Generator[None, Any, None]:
    if item.get_closest_marker("ringlab_explore") and isinstance(item, pytest.Function):
        from ringlab.pytest_plugin.exploring import ExploredTest

        item.stash[_EXPLORED] = ExploredTest(item, lambda pool: _describe(item, pool))
    yield


@pytest.hookimpl(specname="pytest_runtest_setup", tryfirst=True)
def pytest_runtest_setup_of_suite(item: pytest.Item) -> None:
    """A marker cannot change the suite's cluster, which other tests share."""
    fixtures = getattr(item, "fixturenames", ())
    if _SUITE_CLUSTER in fixtures and "ringlab_cluster" not in fixtures:
        for name in filter(item.get_closest_marker, ("ringlab", "ringlab_explore")):
            pytest.fail(f"ringlab: the marker {name} does not apply to {_SUITE_CLUSTER}", pytrace=False)


@pytest.hookimpl(hookwrapper=True)
def pytest_fixture_setup(request: pytest.FixtureRequest) -> Generator[None, Any, None]:
    """A fixture of wider scope outlives a run, so it must see the real world even if a run asks for it."""
    explored = request._pyfuncitem.stash.get(_EXPLORED, None)
    with explored.outside() if explored and request.scope != "function" else nullcontext():
        yield


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item: pytest.Item) -> Generator[None, Any, None]:
    report = (yield).get_result()
    cluster = item.stash.get(_BORROWED, None) or getattr(item, "funcargs", {}).get(_SUITE_CLUSTER)
    if report.failed and cluster:
        from ringlab.pytest_plugin.report import sections

        report.sections += sections(cluster)
    if _EXPLORED in item.stash and report.when == "call" and report.failed:
        item.stash[_EXPLORED].add_sections(report)
    if _EXPLORED in item.stash and report.when == "teardown":
        del item.stash[_EXPLORED]


@pytest.fixture(scope="session")
def _ringlab_pool(pytestconfig: pytest.Config) -> Iterator[Pool]:
    from ringlab.pytest_plugin.pool import Pool

    folder = pytestconfig.inipath.parent if pytestconfig.inipath else pytestconfig.rootpath
    file = pytestconfig.getini("ringlab_file")
    nodes, most = _count(pytestconfig, "ringlab_nodes"), _count(pytestconfig, "ringlab_max_clusters")
    with closing(Pool(folder / file if file else None, nodes, most or 1)) as pool:
        yield pool


@pytest.fixture
def ringlab_cluster(request: pytest.FixtureRequest, _ringlab_pool: Pool) -> Iterator[Cluster | Simulation]:
    """A running ringlab.Cluster, shared between tests. Faults are healed and keyspaces dropped after each."""
    from ringlab.pytest_plugin.refusals import plainly

    if _EXPLORED in request.node.stash:
        yield request.node.stash[_EXPLORED].simulation
        return
    spec = _describe(request.node, _ringlab_pool)
    with plainly("cannot provide the cluster"):
        cluster = _ringlab_pool.lend(spec)
    request.node.stash[_BORROWED] = cluster
    yield cluster
    del request.node.stash[_BORROWED]
    _ringlab_pool.take_back(cluster)


@pytest.fixture
def ringlab_schema(pytestconfig: pytest.Config) -> Sources:
    """What runs in each new ringlab_keyspace. Override it to return CQL text, a Path, or a list of them."""
    files: list[Path] = pytestconfig.getini("ringlab_schema")
    return files


@pytest.fixture
def ringlab_keyspace(
    request: pytest.FixtureRequest, ringlab_cluster: Cluster | Simulation, ringlab_schema: Sources
) -> str:
    """The name of a new keyspace that holds ringlab_schema, with up to three replicas in each datacenter."""
    from ringlab.pytest_plugin.refusals import plainly
    from ringlab.pytest_plugin.schema import create_keyspace

    # A seed must give the same run whatever ran before it, so an explored test's keyspace has no number.
    name = "test" if _EXPLORED in request.node.stash else f"test_{next(_keyspace_numbers)}"
    with plainly("cannot apply the schema"):
        create_keyspace(ringlab_cluster, name, ringlab_schema)
    return name


@pytest.fixture
def ringlab_session(ringlab_cluster: Cluster | Simulation, ringlab_keyspace: str) -> Any:
    """A cassandra-driver Session in ringlab_keyspace, which shares nothing with any other test's."""
    return ringlab_cluster.connect(ringlab_keyspace)


# The suite's fixtures last for the whole run, on a cluster of their own. Nothing is undone between tests.


@pytest.fixture(scope="session")
def ringlab_suite_cluster(_ringlab_pool: Pool) -> Iterator[Cluster]:
    """A running ringlab.Cluster that lasts for the whole run, with its data and its faults."""
    from ringlab.pytest_plugin.pool import start_cluster
    from ringlab.pytest_plugin.refusals import plainly

    with plainly("cannot provide the cluster"):
        cluster = start_cluster(_ringlab_pool.describe({}))
    try:
        cluster.begin_test()
        yield cluster
    finally:
        cluster.discard()


@pytest.fixture(scope="session")
def ringlab_suite_schema(pytestconfig: pytest.Config) -> Sources:
    """What runs once in ringlab_suite_keyspace. Override it as you would ringlab_schema."""
    files: list[Path] = pytestconfig.getini("ringlab_schema")
    return files


@pytest.fixture(scope="session")
def ringlab_suite_keyspace(ringlab_suite_cluster: Cluster, ringlab_suite_schema: Sources) -> str:
    """The name of the keyspace that holds ringlab_suite_schema, and that all tests share."""
    from ringlab.pytest_plugin.refusals import plainly
    from ringlab.pytest_plugin.schema import create_keyspace

    with plainly("cannot apply the schema"):
        create_keyspace(ringlab_suite_cluster, name := "suite", ringlab_suite_schema)
    return name


@pytest.fixture(scope="session")
def ringlab_suite_session(ringlab_suite_cluster: Cluster, ringlab_suite_keyspace: str) -> Any:
    """The cassandra-driver Session that all tests share, in ringlab_suite_keyspace."""
    return ringlab_suite_cluster.connect(ringlab_suite_keyspace)


def _describe(item: pytest.Item, pool: Pool) -> ClusterSpec:
    from ringlab.pytest_plugin.refusals import plainly

    marker = item.get_closest_marker("ringlab")
    if marker and marker.args:
        pytest.fail("ringlab: the marker takes only keywords, as in ringlab(nodes=5)", pytrace=False)
    with plainly("cannot provide the cluster"):
        return pool.describe(marker.kwargs if marker else {})


def _count(config: pytest.Config, option: str) -> int | None:
    text = config.getini(option)
    if text and not (text.isdecimal() and int(text)):
        pytest.fail(f"ringlab: {option} must be a whole number from 1 up, not {text!r}", pytrace=False)
    return int(text) if text else None
