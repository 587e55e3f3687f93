"""Scenarios: each breaks a cluster and shows one behaviour. README.md says how to write and record one."""

from contextlib import ExitStack

import pytest

from tests.oracles.scenarios.harness.on_cassandra.host import Host
from tests.oracles.scenarios.harness.on_cassandra.world import OnCassandra
from tests.oracles.scenarios.harness.on_ringlab import OnProcesses, Simulated
from tests.oracles.scenarios.harness.records import Record, Transcript
from tests.oracles.scenarios.harness.script import Script
from tests.oracles.scenarios.harness.setup import Setup

WORLDS = ["simulation", "processes", "cassandra"]
HOST = Host()
TRANSCRIPT = pytest.StashKey[Transcript]()


def pytest_addoption(parser):
    parser.addoption("--on", choices=WORLDS, help="where to run the scenarios")
    parser.addoption("--unrecorded", action="store_true", help="run only the scenarios that need recording")
    parser.addoption("--no-records", action="store_true", help="do not compare with Cassandra's records")


def pytest_configure(config):
    config.addinivalue_line("markers", "quick: a scenario that also runs on processes without --on")


def pytest_generate_tests(metafunc):
    if "world" in metafunc.fixturenames:
        chosen = metafunc.config.getoption("on")
        usual = WORLDS[:2] if metafunc.definition.get_closest_marker("quick") else WORLDS[:1]
        metafunc.parametrize("world", [chosen] if chosen else usual)


def world_of(item):
    is_scenario = "launch" in getattr(item, "fixturenames", ()) and hasattr(item, "callspec")
    return item.callspec.params.get("world") if is_scenario else None


def pytest_collection_modifyitems(config, items):
    if config.getoption("on"):
        wanted = list(filter(world_of, items))
        if config.getoption("unrecorded"):
            wanted = [item for item in wanted if not Record(item).is_current()]
        config.hook.pytest_deselected(items=[item for item in items if item not in wanted])
        items[:] = wanted
    if config.getoption("on") == "cassandra":
        items.sort(key=lambda item: Record(item).cluster())  # Neighbours then share a running cluster.


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_protocol(item, nextitem):
    """Waits for a place before the scenario's timeout begins, and frees it after the last scenario."""
    if world_of(item) != "cassandra":
        return (yield)
    HOST.take_place()
    item.config.add_cleanup(HOST.close)
    result = yield
    if nextitem is None:
        HOST.close()
    return result


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item):
    """Records a scenario that passes on Cassandra. Anywhere else, holds it to that record."""
    world = world_of(item)
    try:
        result = yield
    except BaseException:
        if world == "cassandra":
            logs = HOST.save_logs(item.config.rootpath / "build" / "cassandra-logs" / Record(item).name)
            item.add_report_section("call", "steps", f"{item.stash[TRANSCRIPT]}The nodes' logs are in {logs}")
        raise
    if world == "cassandra":
        Record(item).write(item.stash[TRANSCRIPT], HOST.describe())
    elif world and not item.config.getoption("no_records"):
        Record(item).check(item.stash[TRANSCRIPT])
    return result


@pytest.fixture
def launch(world, request):
    """Starts the scenario's cluster, in the world that it runs in. It takes the arguments of `Setup.of`."""
    transcript = request.node.stash[TRANSCRIPT] = Transcript()
    make = {
        "simulation": Simulated,
        "processes": OnProcesses,
        "cassandra": lambda setup: OnCassandra(setup, HOST),
    }
    yield from launcher(make[world], transcript)


@pytest.fixture
def simulate():
    """Like `launch`, for a test that looks inside ringlab, and so runs only in a simulation."""
    yield from launcher(Simulated, None)


def launcher(make, transcript):
    with ExitStack() as stack:

        def launch(replication=3, table=None, **options):
            if transcript:
                transcript.step("launch", (), options)
            cluster = Script(stack.enter_context(make(Setup.of(**options))), transcript)
            if replication:
                cluster.create(replication, table or {})
            return cluster

        yield launch
