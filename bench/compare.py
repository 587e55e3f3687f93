"""Three ringlab nodes and three of Cassandra, in turn. Needs Linux, Go, JDK 17 and Maven."""

import argparse
import compileall
from pathlib import Path

import ringlab
from bench import command, gocql, report
from bench.measures import MEASURES, MODES, Plan
from bench.sides import SIDES
from tests.oracles.referee.launcher import VERSION

HEADER = ("Measure", "ringlab", f"Cassandra {VERSION}", "Times better", "Target", "Verdict")


def _arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--side", choices=SIDES, help="run only this one")
    parser.add_argument("--against", type=Path, metavar="JSON", help="the other side's saved figures")
    parser.add_argument("--only", nargs="+", choices=MEASURES, default=MEASURES)
    parser.add_argument("--modes", nargs="+", choices=MODES, default=MODES, help="of the commit log")
    parser.add_argument("--runs", type=command.positive, default=3, help="of each measure")
    parser.add_argument("--seconds", type=float, default=2, help="of one run of requests or cycles")
    parser.add_argument("--rows", type=int, default=1_000_000, help="to group, in whole thousands")
    parser.add_argument("--out", type=Path, default=report.RESULTS, help="the folder for each side's JSON")
    arguments = parser.parse_args()
    if arguments.against and not arguments.side:
        parser.error("--against needs --side")
    if arguments.seconds <= 0 or arguments.rows < 1_000 or arguments.rows % 1_000:
        parser.error("--seconds must be positive, and --rows whole thousands")
    return arguments


def main() -> None:
    arguments = _arguments()
    plan = Plan(arguments.only, arguments.modes, arguments.runs, arguments.seconds, arguments.rows)
    saved = report.load(arguments.against) if arguments.against else {}
    samples = dict.fromkeys(SIDES, saved)
    measured = set()
    gocql.build()
    compileall.compile_dir(ringlab.__path__[0], quiet=1)  # As installing it does.
    for name in [arguments.side] if arguments.side else SIDES:
        samples[name] = {}
        for comparison, figures in plan.measure(SIDES[name]):
            print(f"{name}: {comparison.title}: {report.spread(figures, comparison.unit)}", flush=True)
            measured.add(comparison)
            samples[name][comparison.title] = figures
            report.save(arguments.out / f"{name}.json", samples[name])
    rows = [
        each.row(samples["ringlab"].get(each.title, ()), samples["cassandra"].get(each.title, ()))
        for each in plan.comparisons()
        if each in measured
    ]
    print(f"\n{report.machine()}.\n\n{report.table(HEADER, rows)}\n")


if __name__ == "__main__":
    command.run(main)
