"""Filling in the templates. Each extends `page.html`, which brings the style sheet."""

from functools import cache

from jinja2 import Environment, PackageLoader, StrictUndefined

from ringlab.lab.checks.findings import span
from ringlab.lab.load.series import per_second
from ringlab.lab.report.charts import shortened, time_label
from ringlab.util.text import counted


def fill(template: str, **values: object) -> str:
    return environment().get_template(template).render(values)


@cache
def environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("ringlab.lab.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(
        counted=counted, span=span, shortened=shortened, time_label=time_label, per_second=per_second
    )
    return environment
