"""Conventions that no linter knows."""

import ast
import subprocess
import sys
from fnmatch import fnmatchcase

import pytest

from tests.support.paths import ROOT

PACKAGE = ROOT / "src" / "ringlab"

SIMULATED = (
    "node/**/*",
    "storage/**/*",
    "cql/**/*",
    "model/**/*",
    "ring/**/*",
    "rpc/messenger",
)

# What one seed could not replay, and what to use in its place.
REPLACEMENTS = {
    "host.clock": ("time.*", "datetime.*.now", "datetime.*.utcnow", "datetime.*.today", "*.loop.time"),
    "host.random": ("random.[a-z]*", "random.SystemRandom", "secrets.*", "os.urandom", "uuid.uuid[14]"),
    "host.sleep": ("asyncio.sleep",),
    "host.call_later": ("asyncio.wait_for", "asyncio.timeout*", "*.loop.call_later", "*.loop.call_at"),
    "host.call_soon": ("*.loop.call_soon",),
    "host.spawn": (
        *("*.create_task", "asyncio.ensure_future", "asyncio.TaskGroup"),
        *("threading.*", "concurrent.futures.*", "asyncio.to_thread", "*.run_in_executor"),
    ),
    "host.loop": ("asyncio.get_*_loop",),
}


def strays(source):
    """Each use of the world that bypasses the host, as its line and the advice."""
    nodes = list(ast.walk(ast.parse(source)))
    origins = {}
    for node in nodes:
        if isinstance(node, ast.Import):
            origins |= {alias.asname or alias.name: alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom):
            origins |= {alias.asname or alias.name: f"{node.module}.{alias.name}" for alias in node.names}

    def full_name(node):
        if isinstance(node, ast.Attribute):
            return f"{full_name(node.value)}.{node.attr}"
        return origins.get(node.id, f"local.{node.id}") if isinstance(node, ast.Name) else "local"

    for node in nodes:
        if isinstance(node, ast.Name | ast.Attribute):
            for replacement, patterns in REPLACEMENTS.items():
                if any(fnmatchcase(full_name(node), pattern) for pattern in patterns):
                    yield node.lineno, f"uses {ast.unparse(node)}; use {replacement}"
        elif isinstance(node, ast.Call) and full_name(node.func) == "random.Random" and not node.args:
            yield node.lineno, "uses an unseeded Random; use host.random"


def test_simulated_code_reaches_the_world_only_through_its_host():
    files = [file for pattern in SIMULATED for file in PACKAGE.glob(f"{pattern}.py")]
    assert PACKAGE / "node" / "node.py" in files
    found = [
        f"{file.relative_to(PACKAGE)}:{line} {advice}"
        for file in files
        for line, advice in strays(file.read_text())
    ]
    assert not found, "\n".join(found)


@pytest.mark.parametrize(
    ("source", "replacement"),
    [
        ("import time; time.monotonic()", "host.clock"),
        ("from time import time as now; now()", "host.clock"),
        ("from datetime import datetime; datetime.now()", "host.clock"),
        ("import random; random.choice([])", "host.random"),
        ("from random import Random; Random()", "host.random"),
        ("from uuid import uuid4; field(default_factory=uuid4)", "host.random"),
        ("import asyncio; asyncio.sleep(1)", "host.sleep"),
        ("self._host.loop.create_task(work)", "host.spawn"),
        ("self._host.loop.call_soon(work)", "host.call_soon"),
        ("import threading; threading.Thread()", "host.spawn"),
    ],
)
def test_the_check_names_the_replacement(source, replacement):
    [(_, advice)] = strays(source)
    assert advice.endswith(f"; use {replacement}")


def test_generated_messages_are_current(tmp_path):
    protos = sorted(str(path.relative_to(ROOT)) for path in ROOT.glob("proto/**/*.proto"))
    outputs = [f"--python_out={tmp_path}", f"--pyi_out={tmp_path}"]
    subprocess.run(
        [sys.executable, "-m", "grpc_tools.protoc", "-Iproto", *outputs, *protos], cwd=ROOT, check=True
    )

    def generated(folder):
        return {
            file.relative_to(folder): file.read_text()
            for file in folder.glob("**/*_pb2.py*")
            if file.suffix != ".pyc"
        }

    assert generated(ROOT / "src") == generated(tmp_path), "the messages are stale; run `make proto`"
