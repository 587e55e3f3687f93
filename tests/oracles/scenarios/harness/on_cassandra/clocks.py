"""Wall clocks, which libfaketime moves while the nodes run."""

import time

from ringlab.util.quantities import seconds
from tests.oracles.scenarios.harness.on_cassandra.base import Base

_TOLERANCE_S = 0.2


class Clocks(Base):
    def __init__(self, *arguments):
        super().__init__(*arguments)
        self._first_offset_s = self.testbed.clock_offset_s
        self._skews = {}
        self._furthest_ahead_s = 0

    def now_us(self):
        """The true time, which neither `clock` nor `advance` changes."""
        return round((time.time() + self._first_offset_s) * 1e6)

    def clock(self, *targets, skew=0):
        nodes, skew_s = self._named(*targets), seconds(skew, signed=True)
        if skew_s > 0 and not self._furthest_ahead_s:
            # A node's timestamps never go back, so the next scenario begins when this one's have passed.
            self._undo_later(lambda: self.advance(self._furthest_ahead_s))
        self._furthest_ahead_s = max(self._furthest_ahead_s, skew_s)
        self._skew(nodes, skew_s)
        return self._inject("clock", lambda: self._skew(nodes, 0)) if skew_s else None

    def advance(self, duration):
        self.testbed.clock_offset_s += seconds(duration)
        self._skew([], 0)

    def _skew(self, nodes, skew_s):
        self._skews |= dict.fromkeys(nodes, skew_s)
        offsets = {node: self.testbed.clock_offset_s + self._skews.get(node, 0) for node in self.nodes}
        for node, offset_s in offsets.items():
            self.machines[node].set_clock(offset_s)
        for node in self._awake():
            self._wait_for(lambda node=node: self._is_at(node, offsets[node]), f"the clock of {node}")

    def _is_at(self, node, offset_s):
        before = time.time()
        shown = self.machines[node].ask("message_clock_ms") / 1000 - offset_s
        return before - _TOLERANCE_S < shown < time.time() + _TOLERANCE_S
