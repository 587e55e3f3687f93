"""`ringlab explain`: its options, its exit status, and its page."""

import json
from inspect import signature

import pytest
from typer.testing import CliRunner

from ringlab.cli.app import build
from ringlab.cli.commands import explain as command
from ringlab.modelling import explain
from ringlab.util.user_errors import UsageError
from tests.support.paths import ROOT

SCHEMA, QUERIES = (ROOT / "examples/model" / name for name in ("schema.cql", "queries.cql"))


def run(*options):
    arguments = ["explain", "--schema", SCHEMA, "--queries", QUERIES, *options]
    return CliRunner().invoke(build("explain"), list(map(str, arguments)), catch_exceptions=False)


def test_without_limits_a_refused_query_fails_nothing():
    result = run("--json", "-c", "two", "SELECT * FROM sensors")
    assert result.exit_code == 0
    queries = json.loads(result.stdout)["queries"]
    assert [each["reads"] for each in queries] == [
        *("partition", "partition", "partition", "scan", "partitions"),
        *("refused", "partition", "partition", "refused", "scan"),
    ]
    assert [each["consistency"] for each in queries] == ["LOCAL_QUORUM"] * 9 + ["TWO"]
    assert queries[1]["nodes"] == {"contacted": 3, "waited_for": 2, "exact": True}


@pytest.mark.parametrize(
    ("limit", "lines"),
    [
        ("--forbid refused", [12, 16]),
        ("--forbid scan,filtering", [9, 9]),
        ("--forbid read-before-write", [13, 15]),
        ("--forbid tombstones --forbid range-tombstones", [6, 13, 6]),
        ("--max-nodes 3", [9, 11]),
        ("--max-nodes 6 --forbid index", []),
    ],
)
def test_a_broken_limit_names_its_queries_and_fails_the_run(limit, lines):
    result = run("--json", *limit.split())
    breaches = [each for check in json.loads(result.stdout)["limits"] for each in check["breaches"]]
    assert [each.partition(": ")[0] for each in breaches] == [f"{QUERIES}:{line}" for line in lines]
    assert result.exit_code == bool(lines)


@pytest.mark.parametrize(
    ("options", "error"),
    [
        ({"forbid": "refused"}, "has no query to check"),
        ({"forbid": "scans"}, "did you mean scan"),
        ({"nodes": "3"}, "nodes: expected a whole number"),
        ({"consistency": "MOST"}, "no consistency level"),
        ({"serial_consistency": "ONE"}, "no serial level"),
        ({"datacenter": "dc2"}, "no datacenter 'dc2'"),
        ({"queries": "missing.cql"}, "there is no script"),
    ],
)
def test_mistakes_are_refused(options, error):
    with pytest.raises(UsageError, match=error):
        explain(schema=SCHEMA, **options)


def test_the_function_takes_the_commands_options():
    assert set(signature(explain).parameters) == set(signature(command.explain).parameters) - {"json"}


def test_users_text_stays_text(tmp_path):
    query = "SELECT * FROM sensors WHERE \"<script>\" = '<script>\x07'"
    printed = run("--forbid", "refused", "--html", tmp_path / "page.html", query).stdout
    assert "<script>\\x07" in printed
    page = (tmp_path / "page.html").read_text(encoding="utf-8")
    assert "<script>" not in page
    assert "&lt;script&gt;" in page
    explanation = explain(query, schema=SCHEMA)
    assert repr(explanation) == "<ModelExplanation on 6 nodes. 1 query: 1 refused. No limit was set.>"
    assert "<script>" not in explanation._repr_html_()


def test_a_list_of_queries_needs_no_semicolons(tmp_path):
    lines = [
        "USE fleet",
        "SELECT * FROM sensors -- All of them.",
        "consistency all",
        "BEGIN BATCH",
        "DELETE FROM sensors WHERE sensor_id = 'a",
        "SELECT'",
        "DELETE FROM readings WHERE taken_at = 1",
        "APPLY BATCH",
        "SELECT * FROM sensors",
        "WHERE sensor_id = ?",
    ]
    (path := tmp_path / "queries.txt").write_text("\n".join(lines))
    verdicts = explain(schema=SCHEMA, queries=path).queries
    assert [(each.place, each.reads, each.consistency) for each in verdicts] == [
        (f"{path}:2", "scan", "ONE"),
        (f"{path}:4", "refused", "ALL"),
        (f"{path}:9", "partition", "ALL"),
    ]
    assert verdicts[0].query == "SELECT * FROM sensors"
    assert verdicts[1].why[0].startswith("A write does not search for its rows")
