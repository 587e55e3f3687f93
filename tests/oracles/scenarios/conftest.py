"""Scenarios: each breaks a cluster of three nodes, n1 to n3, and shows one behaviour.

A scenario that takes `launch` uses only the faults that Cassandra has too, and the same function runs in
simulation, on ringlab's processes (`--on processes`) and on Cassandra (`make scenarios-on-cassandra`).
One that takes `simulate` needs link, clock or disk faults, or looks inside.
"""

from contextlib import ExitStack
from functools import partial

import pytest

from tests.oracles.referee.launcher import Cassandra
from tests.oracles.scenarios.worlds import SETTINGS, OnCassandra, OnProcesses, Simulated

WORLDS = ["simulation", "processes", "cassandra"]


def pytest_addoption(parser):
    parser.addoption("--on", choices=WORLDS, help="where to run the scenarios")


def pytest_configure(config):
    config.addinivalue_line("markers", "quick: a scenario that also runs on processes without --on")


def pytest_generate_tests(metafunc):
    if "world" in metafunc.fixturenames:
        chosen = metafunc.config.getoption("on")
        usual = WORLDS[:2] if metafunc.definition.get_closest_marker("quick") else WORLDS[:1]
        metafunc.parametrize("world", [chosen] if chosen else usual)


def pytest_collection_modifyitems(config, items):
    if config.getoption("on") in WORLDS[1:]:
        config.hook.pytest_deselected(items=[item for item in items if "world" not in item.fixturenames])
        items[:] = [item for item in items if "world" in item.fixturenames]


@pytest.fixture(scope="session")
def cassandra():
    with Cassandra(nodes=3, settings=SETTINGS | {"auto_snapshot": False}, heap_mib=512) as nodes:
        yield nodes


@pytest.fixture
def launch(world, request):
    if world == "cassandra":
        yield from launcher(partial(OnCassandra, request.getfixturevalue("cassandra")))
    else:
        yield from launcher(Simulated if world == "simulation" else OnProcesses)


@pytest.fixture
def simulate():
    yield from launcher(Simulated)


def launcher(make):
    with ExitStack() as stack:

        def launch(replication=3, table=None, **settings):
            """A cluster with keyspace ks and table t. `table` has its options."""
            cluster = stack.enter_context(make(settings=SETTINGS | settings))
            cluster.create(replication, table or {})
            return cluster

        yield launch
