"""Holds the linearizability checker against Porcupine. Run it with `make porcupine`."""

import subprocess
import sys
from collections import Counter
from pathlib import Path
from random import Random

from msgspec import json

from ringlab.lab import Experiment, History, run
from ringlab.lab.checks.linearizability import linearizability
from tests.oracles.porcupine.histories import linearizable, mutated

THEIR_WORDS = {"Ok": "ok", "Illegal": "violated", "Unknown": "unknown"}


def histories():
    """Those of single keys, each with its origin."""
    random = Random(1)
    for level in ("ONE", "QUORUM"):
        experiment = Experiment(
            workload={"keys": 4, "deletes": "15%"},
            clients={"count": 5, "consistency": level, "rate": 8, "timeout": "1s"},
            duration="10s",
            faults=[{"at": 0, "link": ["all", "all"], "delay": "exp(20ms)"}, {"random": {"every": "3s"}}],
            checks=["linearizability"],
        )
        for seed in range(25):
            for ops in run(experiment, seed, explain=False).history.by_key.values():
                yield f"runs at {level}", ops
                yield f"runs at {level}, mutated", mutated(random, ops)
    for _ in range(200):
        ops = linearizable(random, 50, clients=random.randint(2, 8)).ops
        yield "generated", ops
        yield "generated, mutated", mutated(random, ops)


def main():
    cases = list(histories())
    lines = json.Encoder().encode_lines([ops for _, ops in cases])
    porcupine = subprocess.run(
        ["go", "run", "."], cwd=Path(__file__).parent, input=lines, stdout=subprocess.PIPE, check=True
    )
    tally = Counter(
        (origin, linearizability(History(ops)).verdict, THEIR_WORDS[theirs])
        for (origin, ops), theirs in zip(cases, porcupine.stdout.decode().split(), strict=True)
    )
    print(f"{'HISTORIES':26}{'RINGLAB':10}{'PORCUPINE':10}COUNT")
    for (origin, ours, theirs), count in sorted(tally.items()):
        print(f"{origin:26}{ours:10}{theirs:10}{count:5}")
    disputed = sum(count for (_, *verdicts), count in tally.items() if set(verdicts) == {"ok", "violated"})
    print(f"{len(cases)} histories, {disputed} disagreements")
    return disputed > 0


if __name__ == "__main__":
    sys.exit(main())
