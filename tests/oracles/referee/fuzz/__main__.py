"""Put generated statements to Cassandra and to ringlab, and write a script for each kind of difference."""

import argparse
import logging
import sys
from collections import Counter
from contextlib import ExitStack, closing
from itertools import count
from pathlib import Path

import ringlab
from tests.oracles.referee.client import Client
from tests.oracles.referee.fuzz.contest import Contest, Contestant, Finding
from tests.oracles.referee.fuzz.rounds import generate
from tests.oracles.referee.launcher import Cassandra, LaunchError
from tests.oracles.referee.record import await_indexes

NUM_TOKENS = 2  # A scan costs a request for each range.


def compare(contest: Contest, seed: int, statements: int, out: Path) -> dict[Path, Finding]:
    """The clearest finding of each kind, by the script that it is written to as soon as it is found."""
    clearest, paths, tally, tolerated = {}, {}, Counter(), Counter()
    for number in count():
        for finding in contest.play(generate(seed, number)):
            if topic := finding.difference.excuse:
                tolerated[topic] += 1
                continue
            kind = finding.difference.kind
            tally[kind] += 1
            path = paths.setdefault(kind, out / f"seed_{seed}_{len(paths) + 1}.cql")
            clearest[path] = min(clearest.get(path, finding), finding, key=lambda each: each.size)
            path.write_text(clearest[path].script(), encoding="utf-8")
        done = contest.compared >= statements
        if done or number % 10 == 9:
            print(
                f"{contest.compared} statements, {contest.refused} refused by Cassandra; "
                f"{number + 1} tables, {contest.abandoned} abandoned; "
                f"{tolerated.total()} documented differences, {tally.total()} others of {len(tally)} kinds",
                flush=True,
            )
        if done:
            break
    for topic, times in tolerated.most_common():
        print(f"documented: {times} of {topic}")
    for kind, times in tally.most_common():
        print(f"{paths[kind]}: {times} of {kind}", flush=True)
    return clearest


def run(arguments: argparse.Namespace) -> int:
    """Returns the number of kinds of difference."""
    keyspace = f"ref_seed_{arguments.seed}"
    with ExitStack() as stack:
        if arguments.host:
            addresses = [arguments.host]
        else:
            addresses = stack.enter_context(Cassandra(settings={"auto_snapshot": False})).contact_points
        cluster = stack.enter_context(
            ringlab.Cluster(nodes=arguments.nodes, num_tokens=NUM_TOKENS, strict=True)
        )
        theirs = stack.enter_context(closing(Client(addresses, Cassandra.port)))
        ours = stack.enter_context(closing(Client(cluster.contact_points, cluster.port)))
        cassandra = Contestant(theirs, keyspace, await_indexes)
        stack.callback(cassandra.end)
        contest = Contest(cassandra, Contestant(ours, keyspace))
        arguments.out.mkdir(parents=True, exist_ok=True)
        for stale in arguments.out.glob(f"seed_{arguments.seed}_*.cql"):
            stale.unlink()
        findings = compare(contest, arguments.seed, arguments.statements, arguments.out)
        for path, finding in findings.items() if arguments.trials else ():
            path.write_text(contest.shrink(finding, arguments.trials).script(), encoding="utf-8")
    return len(findings)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m tests.oracles.referee.fuzz", description=__doc__)
    parser.add_argument("--host", help="a running Cassandra node to use, instead of starting one")
    parser.add_argument("--statements", type=int, default=100_000, help="compare at least this many")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--nodes", type=int, default=3, help="of ringlab; one is quicker")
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
