"""Filling in the templates. Each extends `page.html`, which brings the style sheet."""

import re
from collections.abc import Iterator
from functools import cache

from jinja2 import Environment, PackageLoader, StrictUndefined

from ringlab.lab.load.bottleneck import utilisation
from ringlab.lab.report.charts import shortened, time_label
from ringlab.lab.running.tally import error_counts
from ringlab.util.rounding import amount, per_second, span
from ringlab.util.text import counted


def fill(template: str, **values: object) -> str:
    return "".join(fill_in_pieces(template, **values))


def fill_in_pieces(template: str, **values: object) -> Iterator[str]:
    return environment().get_template(template).generate(values)


def paragraphs(about: str) -> list[list[str]]:
    """Each paragraph becomes a list in which prose and `code` alternate."""
    return [re.split(r"`([^`]+)`", paragraph) for paragraph in re.split(r"\n\s*\n", about) if paragraph]


_FILTERS = (amount, counted, error_counts, paragraphs, per_second, shortened, span, time_label, utilisation)


@cache
def environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("ringlab.lab.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update({each.__name__: each for each in _FILTERS})
    return environment
