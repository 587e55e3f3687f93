"""Runs one test many times within pytest's single call of it.

pytest has no public way to do that, so this module holds what the plugin knows of pytest's internals.
"""

import asyncio
import inspect
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import wraps
from typing import Any

import pytest


class RerunnableTest:
    """A test whose function-scoped fixtures are set up anew for each run."""

    def __init__(self, item: pytest.Function) -> None:
        self._item: Any = item

    def replace_phases(self, set_up: Callable[[], None], call: Callable[[], None]) -> None:
        self._item.setup, self._item.runtest, self._item.teardown = set_up, call, lambda: None

    def set_up_wider_fixtures(self) -> None:
        item = self._item
        for name in item.fixturenames:
            definitions = item._fixtureinfo.name2fixturedefs.get(name)
            if definitions and definitions[-1].scope != "function":
                item._request.getfixturevalue(name)

    def fixture(self, name: str) -> Any:
        return self._item._request.getfixturevalue(name)

    @contextmanager
    def fresh(self) -> Iterator[ExitStack]:
        """Makes the test as if it had never run. Closing the yielded stack tears its fixtures down."""
        item = self._item
        self._forget_output()
        function, stash = item.obj, dict(item.stash._storage)
        if item.cls:
            del item._instance
            item.obj = item._getobj()
        item._initrequest()
        try:
            with ExitStack() as finalizers:
                item.addfinalizer = finalizers.callback
                yield finalizers
        finally:
            del item.addfinalizer
            item.obj = function
            item.stash._storage.update(stash)  # The teardown of `tmp_path` deletes what its next one needs.

    def set_up(self) -> None:
        type(self._item).setup(self._item)

    def call(self) -> None:
        item = self._item
        # pytest-asyncio has a class of its own for the tests that it runs, and anyio has a fixture.
        is_claimed = type(item) is not pytest.Function or "anyio_backend" in item.funcargs
        if inspect.iscoroutinefunction(function := item.obj) and not is_claimed:
            item.obj = wraps(function)(lambda **arguments: asyncio.run(function(**arguments)))
        type(item).runtest(item)

    def _forget_output(self) -> None:
        """Drops what earlier runs printed and logged, so that a report shows only the last run's."""
        plugins = self._item.config.pluginmanager
        if capture := plugins.get_plugin("capturemanager"):
            capture.read_global_capture()
        if logs := plugins.get_plugin("logging-plugin"):
            logs.caplog_handler.clear()
            logs.report_handler.clear()
