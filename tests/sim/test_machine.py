"""How a simulated machine serves its calls."""

import gc
import weakref
from unittest import TestCase

import pytest

from ringlab import Simulation
from ringlab.model.errors import InvalidRequest
from ringlab.util.user_errors import ConnectionLost

QUERY = "SELECT key FROM system.local"


def test_a_burst_leaves_no_task_and_no_result():
    cluster = Simulation(nodes=1)
    tasks = cluster.backend.machines["n1"].host._tasks
    before = len(tasks)
    burst = [cluster.submit(QUERY) for _ in range(50)]
    assert [each.result() for each in burst] == [[("local",)]] * 50
    results = [weakref.ref(each.result()) for each in burst]
    del burst
    gc.collect()
    assert len(tasks) <= before
    assert not any(each() for each in results)


def test_a_call_is_lost_with_its_node_and_the_next_is_served():
    cluster = Simulation(nodes=1)
    cluster.execute(QUERY)
    lost = cluster.submit(QUERY, node="n1")
    cluster.kill("n1")
    cluster.start("n1")
    with pytest.raises(ConnectionLost):
        lost.result()
    assert cluster.execute(QUERY) == [("local",)]


def test_a_node_serves_on_after_unittest_has_cleared_the_frames_of_an_error():
    cluster = Simulation(nodes=1)
    with TestCase().assertRaises(InvalidRequest):
        cluster.execute("SELECT * FROM no.such")
    assert cluster.execute(QUERY) == [("local",)]
