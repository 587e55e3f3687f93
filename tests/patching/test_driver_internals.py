"""Fails when the driver changes in a way that `ringlab.patching` must be checked against.

If one of these fails after an upgrade, read the driver's change, and run busy_program.py under several hash
seeds. Then patch what is new, or add it here.
"""

import ast
import inspect
from pathlib import Path

import cassandra
from cassandra.cluster import Cluster, Session
from cassandra.connection import Connection, DefaultEndPoint

from ringlab.patching.driver.connection import SimulatedDriverConnection

CORE = ("cluster", "connection", "pool", "policies", "concurrent", "timestamps")
TREES = {name: ast.parse(Path(cassandra.__file__).with_name(f"{name}.py").read_text()) for name in CORE}


def nodes(kind):
    return [node for tree in TREES.values() for node in ast.walk(tree) if isinstance(node, kind)]


def test_it_imports_no_new_way_to_the_outside():
    modules = {alias.name for node in nodes(ast.Import) for alias in node.names}
    modules |= {node.module for node in nodes(ast.ImportFrom)}
    known = """atexit binascii cassandra collections concurrent copy errno eventlet functools gevent heapq io
        itertools json logging lz4 queue random re snappy socket ssl struct sys threading time uuid warnings
        weakref"""
    assert {name.partition(".")[0] for name in modules} == set(known.split())


def test_it_keeps_no_new_set_whose_order_could_follow_addresses_in_memory():
    kept = {
        ast.unparse(node.targets[0])
        for node in nodes(ast.Assign)
        if isinstance(node.value, ast.Call) and ast.unparse(node.value.func) in ("set", "WeakSet")
    }
    known = """_clusters_for_shutdown distances found_hosts futures remaining_callbacks self._listeners
        self._initial_connect_futures self._scheduled_tasks self._trash
        self.orphaned_request_ids self.sessions"""
    assert kept == set(known.split())


def test_the_simulated_connection_has_all_that_the_driver_leaves_to_an_event_loop():
    [base] = [node for node in nodes(ast.ClassDef) if node.name == "Connection"]
    methods = {node.name: node for node in base.body if isinstance(node, ast.FunctionDef)}
    abstract = {name for name, node in methods.items() if "NotImplementedError" in ast.unparse(node.body[-1])}
    called = {
        node.func.attr
        for node in ast.walk(base)
        if isinstance(node, ast.Call) and ast.unparse(node.func).startswith("self.")
        if isinstance(node.func.value, ast.Name)
    }
    stored = {
        node.attr
        for node in ast.walk(base)
        if isinstance(getattr(node, "ctx", None), ast.Store) and hasattr(node, "attr")
    }
    needed = abstract | called - stored - set(dir(Connection))
    assert needed == {"close", "create_timer", "push"}
    assert needed <= set(vars(SimulatedDriverConnection))


def test_the_patched_methods_take_what_they_did():
    def parameters(method):
        return " ".join(list(inspect.signature(method).parameters)[1:4])

    assert parameters(Session._on_request) == "response_future"
    assert parameters(Cluster.add_prepared) == "query_id prepared_statement"
    assert parameters(Connection.send_msg) == "msg request_id cb"
    assert parameters(DefaultEndPoint.__init__) == "address port"
    assert inspect.signature(DefaultEndPoint).parameters["port"].default == 9042
    assert "connection_class" in inspect.signature(Cluster).parameters
