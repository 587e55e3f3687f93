"""Put generated statements to Cassandra and to ringlab, and write a script for each kind of difference."""

import argparse
import logging
import sys
from collections import Counter
from contextlib import ExitStack, closing
from itertools import count
from pathlib import Path

import ringlab
from tests.referee.client import Client
from tests.referee.fuzz.contest import Contest, Contestant, Finding
from tests.referee.fuzz.rounds import generate
from tests.referee.launcher import Cassandra, LaunchError
from tests.referee.record import await_indexes

NUM_TOKENS = 2  # A scan costs a request for each range.


def compare(contest: Contest, seed: int, statements: int) -> list[tuple[Finding, int]]:
    """The clearest finding of each kind and how many there were, the commonest kind first."""
    clearest, tally, tolerated = {}, Counter(), 0
    for number in count():
        for finding in contest.play(generate(seed, number)):
            if finding.difference.tolerated:
                tolerated += 1
                continue
            kind = finding.difference.kind
            tally[kind] += 1
            clearest[kind] = min(clearest.get(kind, finding), finding, key=lambda each: each.size)
        done = contest.compared >= statements
        if done or number % 10 == 9:
            print(
                f"{contest.compared} statements, {contest.refused} refused by Cassandra; "
                f"{number + 1} tables, {contest.abandoned} abandoned; "
                f"{tolerated} documented differences, {tally.total()} others of {len(tally)} kinds",
                flush=True,
            )
        if done:
            break
    return [(clearest[kind], times) for kind, times in tally.most_common()]


def run(arguments: argparse.Namespace) -> int:
    """Returns the number of kinds of difference."""
    keyspace = f"ref_seed_{arguments.seed}"
    with ExitStack() as stack:
        if arguments.host:
            addresses = [arguments.host]
        else:
            addresses = stack.enter_context(Cassandra(settings={"auto_snapshot": False})).contact_points
        cluster = stack.enter_context(ringlab.Cluster(nodes=3, num_tokens=NUM_TOKENS, strict=True))
        theirs = stack.enter_context(closing(Client(addresses, Cassandra.port)))
        ours = stack.enter_context(closing(Client(cluster.contact_points, cluster.port)))
        cassandra = Contestant(theirs, keyspace, await_indexes)
        stack.callback(cassandra.end)
        contest = Contest(cassandra, Contestant(ours, keyspace))
        findings = compare(contest, arguments.seed, arguments.statements)
        arguments.out.mkdir(parents=True, exist_ok=True)
        for stale in arguments.out.glob(f"seed_{arguments.seed}_*.cql"):
            stale.unlink()
        for rank, (finding, times) in enumerate(findings, start=1):
            path = arguments.out / f"seed_{arguments.seed}_{rank}.cql"
            path.write_text(contest.shrink(finding, arguments.trials).script(), encoding="utf-8")
            print(f"{path}: {times} of {finding.difference.kind}", flush=True)
    return len(findings)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m tests.referee.fuzz", description=__doc__)
    parser.add_argument("--host", help="a running Cassandra node to use, instead of starting one")
    parser.add_argument("--statements", type=int, default=100_000, help="compare at least this many")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--trials", type=int, default=30, help="attempts at shortening each script")
    parser.add_argument("--out", type=Path, default=Path("build/differential"), help="folder for the scripts")
    arguments = parser.parse_args()
    if arguments.seed < 0:
        parser.error("the seed cannot be negative")
    logging.getLogger("cassandra").setLevel(logging.ERROR)  # Warnings are in the answers.
    try:
        kinds = run(arguments)
    except (LaunchError, OSError) as error:
        sys.exit(f"cannot compare: {error}")
    if kinds:
        sys.exit(f"{kinds} kinds of difference that docs/differences.md does not list")


if __name__ == "__main__":
    main()
