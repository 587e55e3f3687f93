"""Fixtures that put a cluster under an application's tests (see docs/testing.md).

Starting a cluster costs far more than tidying one, so tests borrow clusters from a pool, and what a test did
is undone when it ends. Each pytest process has its own pool on free ports, which is all that xdist needs.

pytest loads this module in every run. It has no automatic fixture, and imports the rest only for a test
that asks for a cluster.
"""

from __future__ import annotations

from collections.abc import Generator, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from ringlab.pytest_plugin.pool import Pool
    from ringlab.pytest_plugin.schema import Sources
    from ringlab.pytest_plugin.shared import SharedCluster

_BORROWED: pytest.StashKey[SharedCluster] = pytest.StashKey()


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addini("ringlab_file", "The cluster.yaml of ringlab_cluster.")
    parser.addini("ringlab_nodes", "The number of nodes in ringlab_cluster.")
    parser.addini("ringlab_schema", "CQL files to run in each ringlab_keyspace.", type="paths")
    parser.addini("ringlab_max_clusters", "How many clusters each process keeps running.", default="3")


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line(
        "markers",
        "ringlab(**keys): describes ringlab_cluster with the keys of cluster.yaml, such as nodes=5.",
    )


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item: pytest.Item) -> Generator[None, Any, None]:
    report = (yield).get_result()
    if report.failed and _BORROWED in item.stash:
        from ringlab.pytest_plugin.report import sections

        report.sections += sections(item.stash[_BORROWED])


@pytest.fixture(scope="session")
def _ringlab_pool(pytestconfig: pytest.Config) -> Iterator[Pool]:
    from ringlab.pytest_plugin.pool import Pool

    folder = pytestconfig.inipath.parent if pytestconfig.inipath else pytestconfig.rootpath
    file = pytestconfig.getini("ringlab_file")
    nodes, most = _count(pytestconfig, "ringlab_nodes"), _count(pytestconfig, "ringlab_max_clusters")
    with closing(Pool(folder / file if file else None, nodes, most or 1)) as pool:
        yield pool


@pytest.fixture
def ringlab_cluster(request: pytest.FixtureRequest, _ringlab_pool: Pool) -> Iterator[SharedCluster]:
    """A running ringlab.Cluster, shared between tests. Faults are healed and keyspaces dropped after each."""
    marker = request.node.get_closest_marker("ringlab")
    with _plainly("cannot provide the cluster"):
        if marker and marker.args:
            pytest.fail("ringlab: the marker takes only keywords, as in ringlab(nodes=5)", pytrace=False)
        cluster = _ringlab_pool.lend(marker.kwargs if marker else {})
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
def ringlab_keyspace(ringlab_cluster: SharedCluster, ringlab_schema: Sources) -> str:
    """The name of a new keyspace that holds ringlab_schema, with up to three replicas in each datacenter."""
    from ringlab.pytest_plugin.schema import new_keyspace

    with _plainly("cannot apply the schema"):
        return new_keyspace(ringlab_cluster, ringlab_schema)


@pytest.fixture
def ringlab_session(ringlab_cluster: SharedCluster, ringlab_keyspace: str) -> Any:
    """A cassandra-driver Session in ringlab_keyspace, which shares nothing with any other test's."""
    return ringlab_cluster.connect(ringlab_keyspace)


def _count(config: pytest.Config, option: str) -> int | None:
    text = config.getini(option)
    if text and not (text.isdecimal() and int(text)):
        pytest.fail(f"ringlab: {option} must be a whole number from 1 up, not {text!r}", pytrace=False)
    return int(text) if text else None


@contextmanager
def _plainly(attempt: str) -> Iterator[None]:
    """Reports a user's mistake in one line, with no traceback."""
    from ringlab import ClusterError, SpecError

    try:
        yield
    except (ClusterError, SpecError, OSError) as error:
        raise pytest.fail.Exception(f"ringlab: {attempt}: {error}", pytrace=False) from None
