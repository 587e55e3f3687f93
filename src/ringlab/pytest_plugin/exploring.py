"""A test marked `ringlab_explore`: the search among its seeds, and its report (see docs/exploring.md)."""

import os
import re
import shlex
import unittest
import warnings
from bdb import BdbQuit
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext, suppress
from hashlib import blake2b

import pytest

from ringlab.config.arguments import checked, require
from ringlab.config.spec import ClusterSpec
from ringlab.lab.exploration.investigation import Investigation, investigate
from ringlab.lab.exploration.kinds import chosen_kinds
from ringlab.lab.exploration.page import diagram_of, render
from ringlab.lab.exploration.replay_key import ReplayKey
from ringlab.lab.exploration.report import FailureReport
from ringlab.lab.exploration.runs import (
    DEFAULT_LIMIT,
    DEFAULT_SEEDS,
    NOTHING_EXPOSED,
    ExploredProgram,
    SeedCount,
    is_failure,
)
from ringlab.lab.exploration.simulation import ExploredSimulation
from ringlab.pytest_plugin.alarm import Alarm
from ringlab.pytest_plugin.pool import Pool
from ringlab.pytest_plugin.refusals import plainly
from ringlab.pytest_plugin.rerunning import RerunnableTest
from ringlab.util.quantities import Duration, seconds
from ringlab.util.user_errors import UsageError

_FOLDER = "ringlab-runs"


def check_options(config: pytest.Config) -> None:
    seeds, key = config.getoption("ringlab_seeds"), config.getoption("ringlab_seed")
    try:
        if seeds is not None and key is not None:
            raise UsageError("give either --ringlab-seeds N to search, or --ringlab-seed SEED to replay")
        require("--ringlab-seeds", seeds, SeedCount) if key is None else ReplayKey.parse(key)
    except UsageError as error:
        raise pytest.UsageError(f"ringlab: {error}") from None


@checked
def ringlab_explore(
    seeds: SeedCount = DEFAULT_SEEDS, *, faults: Sequence[str] | None = None, limit: Duration = DEFAULT_LIMIT
) -> tuple[int, Sequence[str] | None, float]:
    """Checks the marker's arguments, and fills in their defaults."""
    return seeds, faults, seconds(limit)


class ExploredTest:
    """Takes over the set-up and the call of one test. pytest still sees one test, and makes one report."""

    simulation: ExploredSimulation  # That of the present run.
    _program: ExploredProgram
    _seeds: int

    def __init__(self, item: pytest.Function, describe: Callable[[Pool], ClusterSpec]) -> None:
        self._item = item
        self._describe = describe
        self._test = RerunnableTest(item)
        self._test.replace_phases(self._set_up, self._call)
        self._digest = blake2b(item.nodeid.encode(errors="replace"), digest_size=8).hexdigest()
        self._alarm = Alarm()
        self._set_up_error: BaseException | None = None
        self._found: list[Investigation] = []  # The one whose error fails the test is first.

    def outside(self) -> AbstractContextManager[object]:
        program = self.simulation.backend.program if hasattr(self, "simulation") else None
        return program.outside() if program else nullcontext()

    def _set_up(self) -> None:
        self._test.set_up_wider_fixtures()
        spec = self._describe(self._test.fixture("_ringlab_pool"))
        marker = next(self._item.iter_markers("ringlab_explore"))
        with plainly("cannot explore"):
            if self._item.cls and issubclass(self._item.cls, unittest.TestCase):
                raise UsageError("a unittest.TestCase keeps its failures to itself; use a plain test class")
            seeds, faults, limit = ringlab_explore(*marker.args, **marker.kwargs)
            kinds = chosen_kinds(faults, len(spec.members))
        self._program = ExploredProgram(self._main, spec, kinds, limit, self._is_failure)
        self._seeds = self._item.config.getoption("ringlab_seeds") or seeds

    def _call(self) -> None:
        with self._alarm.watching():
            if key := self._item.config.getoption("ringlab_seed"):
                self._replay(ReplayKey.parse(key))
            else:
                self._search()
        if self._found and (error := self._found[0].run.error):
            raise error

    def _replay(self, key: ReplayKey) -> None:
        run = self._program.play(key, with_events=True)
        if absent := [each for each in key.only or () if each not in run.fault_ids]:
            _warn(f"seed {key.seed} drew no fault {', '.join(absent)}, so the statements must have changed")
        if run.error:
            self._found = [Investigation(run, "not tried", len(run.fault_ids))]

    def _search(self) -> None:
        """Stops at the first failure, unless that is a driver error, which may hide a broken assertion."""
        cache, entry = getattr(self._item.config, "cache", None), f"ringlab/failing-seeds/{self._digest}"
        earlier = cache.get(entry, []) if cache else []
        earlier = [seed for seed in earlier if type(seed) is int] if isinstance(earlier, list) else []
        passed = driver_error = failure = None
        exposed = 0
        for seed in dict.fromkeys([*earlier, *range(1, self._seeds + 1)]):
            run = self._program.play(ReplayKey(seed))
            exposed += run.exposed
            if not run.symptom:
                passed = seed
            elif run.symptom.kind == "driver error":
                driver_error = driver_error or run
            else:
                failure = run
                break
        runs = [run for run in (failure, driver_error) if run]
        if self._program.kinds and not (exposed or runs):
            _warn(NOTHING_EXPOSED)
        if cache and (runs or earlier):
            cache.set(entry, [run.key.seed for run in runs])
        # The failure that pytest shows is played last, so that the captured output is its own.
        self._found = [investigate(self._program, run, passed) for run in reversed(runs)][::-1]

    def _main(self, simulation: ExploredSimulation) -> None:
        """One run of the test. Faults strike only its body, and not the set-up or teardown of fixtures."""
        self._alarm.check()
        self.simulation = simulation
        with self._test.fresh() as finalizers:
            try:
                with simulation.sparing():
                    self._test.set_up()
            except BaseException as error:
                self._set_up_error = error
                raise
            try:
                with self._alarm.interrupting():
                    self._test.call()
            except BaseException as error:
                # A teardown that fails because the test did must not take the place of the test's error.
                if self._is_failure(error):
                    with suppress(Exception), simulation.aftermath():
                        finalizers.close()
                raise
            with simulation.aftermath():
                finalizers.close()

    def _is_failure(self, error: BaseException) -> bool:
        """A skip, a fixture's error, a debugger's exit and pytest-timeout all end the search at once."""
        is_stop = isinstance(error, pytest.exit.Exception | BdbQuit | unittest.SkipTest)
        return is_failure(error) and not (is_stop or error is self._set_up_error or self._alarm.error)

    def add_sections(self, report: pytest.TestReport) -> None:
        for investigation in self._found:
            failure = FailureReport.of(investigation)
            command = self._command(failure.key)
            text = f"{failure.text(command)}\n\n{self._write_page(failure, command, investigation)}"
            if investigation is not self._found[0]:
                text = f"{failure.traceback}\n\n{text}"
            elif failure.symptom.kind == "driver error":
                text = f"The test let an error of the driver escape, and broke no assertion.\n{text}"
            # A section of the traceback is shown even with --show-capture=no.
            if add := getattr(report.longrepr, "addsection", None):
                add(f"ringlab: {failure.title}", text)
            else:
                report.sections.append((f"ringlab: {failure.title}", text))

    def _command(self, key: str) -> str:
        config = self._item.config
        options = ["--runxfail"] if config.getoption("runxfail") else []
        test = self._item.nodeid.partition("::")[2]
        file = os.path.relpath(self._item.path, config.invocation_params.dir)
        return shlex.join(["pytest", f"{file}::{test}", *options, "--ringlab-seed", key])

    def _write_page(self, failure: FailureReport, command: str, investigation: Investigation) -> str:
        name = re.sub(r"\W+", "-", self._item.name, flags=re.ASCII)[:80].strip("-")
        path = self._item.config.rootpath / _FOLDER / f"{name}-{self._digest[:6]}-seed-{failure.seed}.html"
        try:
            path.parent.mkdir(exist_ok=True)
            page = render(self._item.name, command, failure, diagram_of(failure, investigation.run))
            path.write_text(page, encoding="utf-8", errors="replace")
        except OSError as error:
            return f"The diagram could not be written: {error}"
        return f"Diagram: {path}"


def _warn(message: str) -> None:
    warnings.warn(pytest.PytestWarning(f"ringlab: {message}"), stacklevel=1)
