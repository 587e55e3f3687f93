"""Three ringlab nodes and three of Cassandra, in turn. Needs Linux, Go, JDK 17 and Maven."""

import argparse
import compileall
from collections.abc import Mapping, Sequence
from pathlib import Path
from statistics import geometric_mean

import ringlab
from bench import command, gocql, report
from bench.measures import MEASURES, MODES, TWICE, Plan, Requests
from bench.report import Comparison, Samples, Target
from bench.sides import SIDES
from tests.oracles.referee.launcher import VERSION

HEADER = ("Measure", "ringlab", f"Cassandra {VERSION}", "Times better", "Target", "Verdict")
REQUEST_HEADER = (
    *("Workload", "Under load, a second", "Cassandra", "Times better"),
    *("One client's median, ms", "Cassandra", "Times better", "At p99"),
)
# For the geometric means of throughput, of one client's median, and of its p99.
MEAN_TARGETS = (TWICE, Target("1.25", least=1.25), None)


def request_rows(
    workloads: Sequence[Requests], ours: Mapping[str, Samples], theirs: Mapping[str, Samples]
) -> list[list[str]]:
    """One row for each workload and, if both sides ran them all, one of geometric means."""

    def advantage(each: Comparison) -> float | None:
        has_both = each.title in ours and each.title in theirs
        return each.advantage(ours[each.title], theirs[each.title]) if has_both else None

    def judged(ratio: float | None, target: Target | None) -> str:
        if ratio is None:
            return ""
        miss = f", **missed** {target.words}" if target and not target.is_met_by(ratio) else ""
        return report.number(ratio) + miss

    def cells(each: Comparison) -> list[str]:
        sides = [report.spread(side.get(each.title, ()), "") for side in (ours, theirs)]
        return [*sides, judged(advantage(each), each.target)]

    rows = [[each.title, *cells(each.rate), *cells(each.median), cells(each.p99)[-1]] for each in workloads]
    ratios = [[*map(advantage, (each.rate, each.median, each.p99))] for each in workloads]
    if ratios and all(map(all, ratios)):
        columns = zip(*ratios, MEAN_TARGETS, strict=True)
        rate, median, p99 = (judged(geometric_mean(column), target) for *column, target in columns)
        rows.append(["Geometric mean", "", "", rate, "", "", median, p99])
    return rows


def _arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--side", choices=SIDES, help="run only this one")
    parser.add_argument("--against", type=Path, metavar="JSON", help="the other side's saved figures")
    parser.add_argument("--only", nargs="+", choices=MEASURES, default=MEASURES)
    parser.add_argument("--modes", nargs="+", choices=MODES, default=MODES, help="of the commit log")
    parser.add_argument("--runs", type=command.positive, default=3, help="of each measure")
    parser.add_argument("--seconds", type=float, default=1.5, help="of one run of requests or cycles")
    parser.add_argument("--rows", type=int, default=1_000_000, help="to scan, in whole thousands")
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
    ours, theirs = samples["ringlab"], samples["cassandra"]
    rows = [
        each.row(ours.get(each.title, ()), theirs.get(each.title, ()))
        for each in plan.comparisons()
        if each in measured
    ]
    requests = request_rows([each for each in plan.requests() if each.rate in measured], ours, theirs)
    print(f"\n{report.machine()}.\n")
    for header, body in (REQUEST_HEADER, requests), (HEADER, rows):
        if body:
            print(report.table(header, body), end="\n\n")


if __name__ == "__main__":
    command.run(main)
