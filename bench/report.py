"""From samples to medians, ratios, verdicts and Markdown."""

import json
import math
import os
import platform
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import mean, median

import psutil

RESULTS = Path("build", "bench")

Samples = Sequence[float]


class Failure(Exception):
    """A wrong answer or an error, after which no time means anything."""


def expect(what: str, got: object, wanted: object) -> None:
    if got != wanted:
        raise Failure(f"wrong answer: {what} is {got!r}, not {wanted!r}")


@dataclass(frozen=True)
class Target:
    """Bounds on a figure, or on the ratio of two."""

    words: str
    least: float = -math.inf
    most: float = math.inf

    def is_met_by(self, figure: float) -> bool:
        return self.least <= figure <= self.most

    def verdict(self, figure: float) -> str:
        return "met" if self.is_met_by(figure) else "**missed**"


@dataclass(frozen=True)
class Figure:
    """Of ringlab on its own."""

    title: str
    samples: Samples
    unit: str
    target: Target | None = None

    def row(self) -> list[str]:
        judged = [self.target.words, self.target.verdict(median(self.samples))] if self.target else ["", ""]
        return [self.title, spread(self.samples, self.unit), *judged]


@dataclass(frozen=True)
class Comparison:
    title: str
    unit: str
    target: Target | None  # For `advantage`.
    more_is_better: bool = False
    noise: float = 0  # Figures below this cannot be told from nothing.

    def advantage(self, ours: Samples, theirs: Samples) -> float:
        """How many times better our median is. A figure in the noise counts as all of the noise."""
        ratio = max(median(theirs), self.noise) / max(median(ours), self.noise)
        return 1 / ratio if self.more_is_better else ratio

    def row(self, ours: Samples, theirs: Samples) -> list[str]:
        ratio = verdict = ""
        if ours and theirs:
            if max(median(ours), median(theirs)) < self.noise:
                verdict = "both next to nothing"
            else:
                advantage = self.advantage(ours, theirs)
                bound = (
                    "over " if median(ours) < self.noise else "under " if median(theirs) < self.noise else ""
                )
                ratio = bound + number(advantage)
                verdict = self.target.verdict(advantage) if self.target else ""
        words = self.target.words if self.target else ""
        return [self.title, spread(ours, self.unit), spread(theirs, self.unit), ratio, words, verdict]


def levelled_off(rates: Samples) -> bool:
    """Whether the last three rates are within 3% of the three before, or below them."""
    return len(rates) >= 6 and mean(rates[-3:]) <= 1.03 * mean(rates[-6:-3])


def number(figure: float) -> str:
    """A count as it is, and a measurement to three significant digits."""
    if isinstance(figure, int):
        return f"{figure:,}"
    rounded = float(f"{figure:.3g}")
    return f"{rounded:,.{max(0, 2 - math.floor(math.log10(rounded)))}f}" if rounded else "0"


def spread(samples: Samples, unit: str) -> str:
    if not samples:
        return ""
    middle = f"{number(median(samples))} {unit}".rstrip()
    return f"{middle} ({number(min(samples))} to {number(max(samples))})" if len(samples) > 1 else middle


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [f"| {' | '.join(cells)} |" for cells in (header, *rows)]
    return "\n".join([lines[0], "|---" * len(header) + "|", *lines[1:]])


def publish(name: str, figures: Sequence[Figure]) -> None:
    save(RESULTS / f"{name}.json", {figure.title: figure.samples for figure in figures})
    print(table(("Measure", "Result", "Target", "Verdict"), (figure.row() for figure in figures)), end="\n\n")


def machine() -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return (
        f"{os.cpu_count()} cores of {model[1] if model else platform.machine()}, "
        f"{psutil.virtual_memory().total / 2**30:.0f} GiB, {platform.system()}, "
        f"{platform.python_implementation()} {platform.python_version()}"
    )


def save(file: Path, samples: Mapping[str, Samples]) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(json.dumps({"machine": machine(), "samples": samples}, indent=1) + "\n")


def load(file: Path) -> dict[str, Samples]:
    saved = json.loads(file.read_text())
    if saved["machine"] != machine():
        raise Failure(f"{file} was measured on another machine: {saved['machine']}")
    return dict(saved["samples"])
