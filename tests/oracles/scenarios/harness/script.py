"""The `cluster` that a scenario holds: a world's commands, a few shorthands, and a note of every step."""

from contextlib import contextmanager
from functools import partial
from types import SimpleNamespace

import pytest

from tests.oracles.scenarios.harness.on_cassandra.world import OnCassandra
from tests.oracles.scenarios.worlds import replicated

TABLE_OPTIONS = {"speculative_retry": "NONE"}  # A coordinator asks no more replicas than it needs.
_PATIENCE_S = 120


class Script:
    """With a transcript, it offers only what the Cassandra world has too."""

    def __init__(self, world, transcript):
        self._world = world
        self._transcript = transcript
        self._is_recording = transcript is not None

    def __getattr__(self, name):
        if self._transcript is not None and not hasattr(OnCassandra, name):
            raise AttributeError(f"the Cassandra world has no `{name}`; README.md says how to add it")
        found = getattr(self._world, name)
        return partial(self._call, name, found) if self._is_recording and callable(found) else found

    def _call(self, name, method, /, *arguments, **options):
        self._transcript.step(name, arguments, options)
        with self._transcript.noting_errors():
            result = method(*arguments, **options)
        if view := getattr(getattr(OnCassandra, name, None), "view", None):
            self._transcript.outcome(view(result))
        return result

    def begin(self, statement, level="ONE", **options):
        """Sends a statement without waiting. The `result()` of what it returns is that of `cql`."""
        pending = self.__getattr__("begin")(statement, level, **options)

        def result():
            if not self._is_recording:
                return pending.result()
            self._transcript.step("result", (statement,), {})
            with self._transcript.noting_errors():
                rows = pending.result()
            self._transcript.outcome(OnCassandra.cql.view(rows))
            return rows

        return SimpleNamespace(result=result, done=pending.done)

    @contextmanager
    def unrecorded(self):
        """For steps whose number or outcome rightly varies from run to run."""
        was_recording, self._is_recording = self._is_recording, False
        try:
            yield
        finally:
            self._is_recording = was_recording

    def note(self, label, value):
        """Records a value that the scenario worked out, and returns it."""
        if self._transcript is not None:
            self._transcript.step("note", (label,), {})
            self._transcript.outcome(value)
        return value

    def until(self, condition):
        """Waits for a condition, and returns its value. The polling is not recorded."""
        deadline_us = self._world.now_us() + _PATIENCE_S * 10**6
        with self.unrecorded():
            while not (value := condition()):
                if self._world.now_us() > deadline_us:
                    pytest.fail(f"the condition did not hold within {_PATIENCE_S} s")
                self._world.sleep(0.25)
        return value

    def create(self, replication, options):
        """Makes keyspace ks and table t."""
        written = " AND ".join(f"{name} = {value!r}" for name, value in (TABLE_OPTIONS | options).items())
        self.cql(f"CREATE KEYSPACE ks WITH {replicated(replication)}")
        self.cql(f"CREATE TABLE ks.t (k int, c int, v text, w text, PRIMARY KEY (k, c)) WITH {written}")

    def write(self, value, level, *, k=1, c=1, via="n1"):
        self.cql(f"INSERT INTO ks.t (k, c, v) VALUES ({k}, {c}, '{value}')", level, via=via)

    def read(self, level, *, k=1, via="n1"):
        rows = self.cql(f"SELECT v FROM ks.t WHERE k = {k} AND c = 1", level, via=via)
        return rows[0].v if rows else None

    def held_by(self, node, *, k=1):
        """A replica answers a read at ONE by itself, and so repairs nothing."""
        return self.read("ONE", k=k, via=node)

    @contextmanager
    def without(self, *nodes):
        self.stop(*nodes)
        yield
        self.start(*nodes)

    @contextmanager
    def missed_by(self, *nodes):
        """The nodes get none of the block's writes. On Cassandra this is much quicker than `without`."""
        fault = self.link("all", ",".join(nodes), kind="mutation", loss=1)
        yield
        self.heal(fault)
