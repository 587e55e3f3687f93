"""Leaves out the steps and the settings that a failure does not need."""

from dataclasses import replace

from ringlab.config.values import SpecError
from tests.swarm.run import run


def shrink(report):
    """The shortest run that it finds in which the same check fails."""
    while True:
        before = report.plan
        size = len(before.steps) // 2
        while size:
            for start in reversed(range(0, len(report.plan.steps), size)):
                steps = report.plan.steps
                report = _better(report, steps=steps[:start] + steps[start + size :])
            size //= 2
        for index, planned in enumerate(report.plan.steps):
            for other in planned.meanwhile:
                steps = list(report.plan.steps)
                rest = tuple(each for each in steps[index].meanwhile if each != other)
                steps[index] = replace(planned, meanwhile=rest)
                report = _better(report, steps=tuple(steps))
        for name in before.cluster["settings"]:
            cluster = report.plan.cluster
            settings = {key: value for key, value in cluster["settings"].items() if key != name}
            report = _better(report, cluster=cluster | {"settings": settings})
        if report.plan == before:
            return report


def _better(report, **changes):
    try:
        other = run(replace(report.plan, **changes))
    except SpecError:  # Another setting needs the one that was left out.
        return report
    return other if other.check == report.check else report
