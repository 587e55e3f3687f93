"""The rounds that a seed gives."""

from random import Random

from tests.oracles.referee.fuzz.draft import Draft
from tests.oracles.referee.fuzz.queries import Querier
from tests.oracles.referee.fuzz.schema import Table
from tests.oracles.referee.fuzz.writes import Writer
from tests.oracles.referee.script import Step, parse_steps

STATEMENTS = 400
FILLING = 40  # A round begins with plain writes.


def generate(seed: int, number: int) -> list[Step]:
    rng = Random(f"{seed}/{number}")
    # Paxos takes its timestamps from the clock, so conditions get rounds of their own.
    (style,) = rng.choices(["timed", "conditional", "counters"], [6, 3, 1])
    table = Table(rng, counters=style == "counters")
    steps = [f"{definition};" for definition in table.definitions()]
    for place in range(STATEMENTS):
        draft = Draft(rng, table)
        if place < FILLING or draft.chance(0.4):
            conditional = style == "conditional" and place >= FILLING and draft.chance(0.7)
            steps.append(draft.finish(Writer(draft, place, conditional).write()))
        else:
            steps.append(draft.finish(Querier(draft, timed=style == "timed").select()))
    return parse_steps("\n".join(steps), f"round {number}")
