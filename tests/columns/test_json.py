"""`ringlab columns`, and the files that it reads."""

import json

import pytest
from typer.testing import CliRunner

import ringlab
from ringlab import Column, SuperColumn
from ringlab.cli.app import build
from ringlab.columns.json import load_rows, rows_json
from ringlab.util.user_errors import UsageError


def loaded(tmp_path, text, encoding="utf-8"):
    path = tmp_path / "rows.json"
    path.write_text(text, encoding=encoding)
    return load_rows(path)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_the_short_forms(tmp_path, encoding):
    assert loaded(tmp_path, '{"k": {"é": "v"}}', encoding) == [(b"k", [Column("é".encode(), b"v")])]
    members = {b"name": Column(b"name", b"Ada"), b"value": Column(b"value", b"1")}
    assert loaded(tmp_path, '{"k": {"s": {"name": "Ada", "value": "1"}}}', encoding) == [
        (b"k", [SuperColumn(b"s", members)])
    ]


def test_what_is_exported_reads_back(tmp_path):
    awkward = [b"\xff", b"0xff", b"hex", b"name", b"value"]
    members = {name: Column(name, name, 7, 60) for name in awkward}
    for row in (
        list(members.values()),
        [SuperColumn(b"\xfe", members), SuperColumn(b"s", {b"hex": members[b"hex"]})],
    ):
        assert loaded(tmp_path, json.dumps(rows_json({b"\x80": row}))) == [(b"\x80", row)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"k": {"a": "1",}}', "rows.json:1: not valid JSON"),
        ('{"k": {"a": 1}}', "row 'k', column 'a': expected text in quotes"),
        ('{"k": {"a": "1", "a": "2"}}', "'a' is given twice"),
        ('{"k": {"a": "1", "s": {"b": "2"}}}', "mixes columns and super columns"),
        ('{"k": [{"name": "a", "value": "1"}, {"name": "a", "value": "2"}]}', "column 'a' is given twice"),
        ('{"k": {"a": {"name": "b", "value": "1", "timestamp": 1}}}', "under 'a' has another name"),
        ('{"": {"a": "1"}}', "must not be empty"),
        ('{"k": [{"name": "a", "value": "1", "timestamp": "now"}]}', "timestamp must be a whole number"),
        ('{"k": {"a": {"hex": "xyz"}}}', "neither valid text nor valid hex"),
        ("[" * 100_000, "nested too deeply"),
    ],
    ids=lambda value: value[:40],
)
def test_a_mistake_is_named(tmp_path, text, message):
    with pytest.raises(UsageError, match=message):
        loaded(tmp_path, text)


def test_the_commands(tmp_path, monkeypatch):
    monkeypatch.setenv("RINGLAB_DIR", str(tmp_path / "state"))

    def columns(*arguments):
        return CliRunner().invoke(build(), ["columns", *arguments], catch_exceptions=False).stdout

    with ringlab.Cluster(nodes=1, port=0, directory=tmp_path / "state"):
        columns("put", "app.posts", "ада", "--super", "一", "title=a=\x1b[2J", "gone=x", "--timestamp", "3")
        columns("remove", "app.posts", "ада", "gone", "--super", "一")
        title = {"name": "title", "value": "a=\x1b[2J", "timestamp": 3}
        assert json.loads(columns("get", "app.posts", "ада", "title", "--super", "一")) == title

        exported = columns("export", "app.posts")
        assert "\x1b" not in exported
        assert json.loads(exported) == [
            {"key": "ада", "columns": [{"name": "一", "value": {"title": title}}]}
        ]
        (tmp_path / "posts.json").write_text(exported, encoding="utf-8")
        columns("import", "app.copy", str(tmp_path / "posts.json"))
        assert columns("export", "app.copy") == exported
