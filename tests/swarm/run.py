"""Carries out one plan."""

import asyncio
import traceback
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

import ringlab
from tests.swarm import ending, leaks, program
from tests.swarm.bulk_paths import BULK_PATHS, thresholds_for
from tests.swarm.failure import Failure
from tests.swarm.features import FEATURES
from tests.swarm.model.state import Model
from tests.swarm.plan import BURSTS, OVERLAPS, Plan
from tests.swarm.step import Skip, Step
from tests.swarm.steps import views


@dataclass
class Report:
    plan: Plan
    lines: list[str]  # What was done, and what came of it.
    succeeded: Counter  # By feature.
    counts: Counter  # Of values judged and excused.
    check: str | None = None  # The one that failed.
    details: str = ""

    def __str__(self):
        plan = self.plan
        heading = [f"seed {plan.seed}", f"features: {', '.join(plan.features)}", f"cluster: {plan.cluster}"]
        verdict = f"seed {plan.seed} FAILED: {self.details}" if self.check else f"seed {plan.seed} passed"
        return "\n".join([*heading, *self.lines, verdict])


class Run:
    def __init__(self, plan):
        self.plan = plan
        self.cluster = ringlab.Simulation(seed=plan.seed, **plan.cluster)
        self.model = Model(self.cluster)
        self.lines = []
        self.succeeded = Counter()
        self.steps_begun = 0
        self.taken = []  # The steps that found something to act on, as they ended. They may have failed.
        self.paused_at = {}  # When each node was last paused.
        self.full_disks = set()  # The nodes whose disks have been full since all faults were last healed.
        self.expected_in_logs = set()  # Patterns for the warnings and errors that the faults explain.
        self._tasks = []
        self._waiting = 0  # Steps that are to run in the middle of another, and have not ended.

    def note(self, action):
        """Records an action. Returns a function that records its result."""
        index = len(self.lines)
        self.lines.append(f"{self.cluster.time:9.4f} {action}")

        def finish(result):
            kind = f"{type(result).__name__}: " if isinstance(result, Exception) else ""
            self.lines[index] += f"  -> {self.cluster.time:.4f} {kind}{result or 'ok'}"

        return finish

    def spawn(self, work):
        async def guarded():
            try:
                await work
            except Exception as error:
                self.cluster.later(0, partial(_raise, error))  # The loop ignores what a task raises.

        self._tasks.append(task := self.cluster.loop.create_task(guarded()))
        return task

    def wait(self, task):
        self.cluster.loop.run(asyncio.wait([task]))

    def drain(self):
        """Lets every step and statement end."""
        while self._waiting:
            self.cluster.sleep(0.5)
        while self._tasks:
            self.wait(self._tasks.pop())
        self.cluster.sleep(0.001)

    def take(self, planned, nested=False):
        for delay, other in planned.meanwhile:
            self._waiting += 1
            self.cluster.later(delay, partial(self._interrupt, other))
        self.model.catch_up()
        with suppress(Skip):
            FEATURES[planned.feature].act(Step(self, planned.feature, planned.seed, nested))
            self.taken.append(planned.feature)

    def _interrupt(self, planned):
        self.take(planned, nested=True)
        self._waiting -= 1


def run(plan):
    this = Run(plan)
    report = Report(plan, this.lines, this.succeeded, this.model.counts)
    try:
        with thresholds_for(plan.features), this.cluster:
            _carry_out(this)
    except Failure as failure:
        report.check, report.details = failure.check, str(failure)
    except Exception as error:
        frame = traceback.extract_tb(error.__traceback__)[-1]
        report.check = f"an internal exception: {type(error).__name__} in {frame.name}"
        report.details = "".join(traceback.format_exception(error, limit=-8))
    return report


def _carry_out(this):
    features = this.plan.features
    this.succeeded.update(
        name
        for name in features
        if name in (BULK_PATHS, BURSTS, OVERLAPS) or FEATURES[name].group == "setting"
    )
    last = Step(this, "ending", this.plan.seed)

    def take_steps():
        for planned in this.plan.steps:
            this.take(planned)
        this.drain()
        ending.recover(last)

    with this.cluster.events(gossip=False) as this.model.events:
        if program.in_a_program.__name__ in features:
            this.cluster.run(partial(program.with_a_driver, last, take_steps), limit="1d")
        else:
            take_steps()
    # Replicas read by a faster path when nobody listens to their events.
    ending.check_ring(last)
    ending.check_schema(last)
    ending.check_data(last)
    views.check_and_drop(last)
    ending.check_logs(last)
    leaks.check(last)


def _raise(error):
    raise error
