"""Decides which statements a seed strikes, and with what.

The decision depends only on the seed, the statement's shape, and how often that shape has been sent before.
So leaving out one fault moves few of the others, and that is what lets a failure shrink.
"""

from collections import Counter
from collections.abc import Callable
from hashlib import blake2b
from random import Random

from ringlab.lab.exploration.kinds import AIMED_KINDS, KINDS, Aim, DrawnFault
from ringlab.lab.exploration.replay_key import ID_DIGITS, ReplayKey
from ringlab.lab.exploration.shapes import StatementShape

_RATES = (0.15, 0.3, 0.6)  # A seed strikes the first statement of each shape with one of these chances.
_HALVED_AFTER = 5  # The chance is half after this many statements of a shape, and a third after twice that.
_AIMED_SHARE = 0.8


class FaultDrawer:
    """Draws the faults of one run."""

    def __init__(self, key: ReplayKey, kinds: tuple[str, ...]) -> None:
        self._key = key
        self._sent: Counter[StatementShape] = Counter()
        random = Random(f"faults/{key.seed}")
        self._rate = random.choice(_RATES)
        # Some bugs need one kind of fault several times, which a mixture of all kinds seldom gives.
        # So each seed keeps only some of the kinds.
        self._aimed = _some(random, [name for name in kinds if name in AIMED_KINDS])
        self._others = _some(random, [name for name in kinds if name not in AIMED_KINDS])

    @property
    def exposed(self) -> int:
        """How many statements could have been struck so far."""
        return self._sent.total()

    def draw(self, shape: StatementShape, aim: Callable[[], Aim]) -> tuple[str, DrawnFault] | None:
        """Returns the id of the fault that strikes this statement, and the fault."""
        earlier = self._sent[shape]
        self._sent[shape] += 1
        place = f"{earlier}/{shape.words}"
        random = Random(f"{self._key.seed}/{place}".encode(errors="replace"))
        if random.random() >= self._rate / (1 + earlier / _HALVED_AFTER):
            return None
        fault_id = blake2b(place.encode(errors="replace")).hexdigest()[:ID_DIGITS]
        if self._key.only is not None and fault_id not in self._key.only:
            return None
        aimed = [name for name in self._aimed if KINDS[name].fits(shape)]
        names = (aimed or self._others) if random.random() < _AIMED_SHARE else (self._others or aimed)
        return (fault_id, KINDS[random.choice(names)].draw(random, aim())) if names else None


def _some(random: Random, names: list[str]) -> list[str]:
    return random.sample(names, random.randint(1, len(names))) if names else []
