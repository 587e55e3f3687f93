"""Runs many seeds, or replays one."""

import argparse
import os
import time
from collections import Counter, defaultdict
from concurrent.futures import ProcessPoolExecutor

from tests.swarm.cover import covering_seeds
from tests.swarm.plan import draw
from tests.swarm.run import run
from tests.swarm.shrink import shrink


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.swarm", description=__doc__)
    parser.add_argument("--seeds", type=int, default=5_000, help="how many seeds to run")
    parser.add_argument("--first", type=int, default=0, help="the first of them")
    parser.add_argument("--jobs", type=int, default=os.cpu_count(), help="how many run at once")
    parser.add_argument("--seed", type=int, help="run only this one")
    parser.add_argument("--verbose", action="store_true", help="print the features and steps of every seed")
    parser.add_argument(
        "--shrink", action="store_true", help="leave out the steps that a failure does not need"
    )
    parser.add_argument("--cover", action="store_true", help="print a few seeds that cover every feature")
    given = parser.parse_args()
    seeds = range(given.first, given.first + given.seeds) if given.seed is None else [given.seed]
    began, counts, failed = time.monotonic(), Counter(), defaultdict(list)
    succeeded = {}
    for report in _reports(seeds, given.jobs):
        counts += report.counts
        succeeded[report.plan.seed] = list(report.succeeded)
        if report.check:
            failed[report.check].append(report.plan.seed)
        # The steps are long, so only the first failure of each kind shows them.
        if given.verbose or len(failed.get(report.check, ())) == 1:
            print(shrink(report) if given.shrink and report.check else report, flush=True)
        elif report.check:
            print(f"seed {report.plan.seed} FAILED: {report.details}", flush=True)
    print(
        f"\n{len(seeds):,} seeds in {time.monotonic() - began:.0f} s, {sum(map(len, failed.values()))} failed"
    )
    for name in sorted(
        counts, key=lambda name: (name.partition(":")[0] if ":" in name else "", -counts[name])
    ):
        print(f"{counts[name]:10,} {name}")
    for check, some in failed.items():
        print(f"FAILED {len(some)} times: {check}: seeds {' '.join(map(str, some[:20]))}")
    if given.cover:
        print(f"COVERING = {tuple(covering_seeds(succeeded))}")
    return bool(failed)


def _reports(seeds, jobs):
    if jobs == 1 or len(seeds) == 1:
        yield from map(_run_seed, seeds)
    else:
        with ProcessPoolExecutor(jobs) as pool:
            yield from pool.map(_run_seed, seeds, chunksize=10)


def _run_seed(seed):
    return run(draw(seed))


if __name__ == "__main__":
    raise SystemExit(main())
