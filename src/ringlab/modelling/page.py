"""Fills in the templates of the page. They extend those of an experiment's report, and so look like it."""

from functools import cache

from jinja2 import ChoiceLoader, Environment, PackageLoader

from ringlab.lab.report.pages import environment
from ringlab.modelling.tables import display, plots


def render(template: str, **values: object) -> str:
    return _environment().get_template(template).render(values, sizes=display, plots=plots)


@cache
def _environment() -> Environment:
    of_reports = environment()
    assert of_reports.loader is not None
    return of_reports.overlay(loader=ChoiceLoader([PackageLoader("ringlab.modelling"), of_reports.loader]))
