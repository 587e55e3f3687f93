"""A record fails a scenario that differs from it, and none outlives its scenario."""

import re
from pathlib import Path
from types import SimpleNamespace

import pytest

from ringlab.model.consistency import Consistency
from ringlab.model.errors import Unavailable
from tests.oracles.scenarios.harness import records
from tests.oracles.scenarios.harness.records import RECORDED, Record, Transcript


def original(launch):
    launch().write("plum", "ALL")


def reworded(launch):
    """Only the words around the code differ."""
    launch().write("plum", "ALL")  # And this.


def changed(launch):
    launch().write("pear", "ALL")


def record_of(function, world="simulation"):
    callspec = SimpleNamespace(id=f"{world}-3", params={"world": world})
    return Record(
        SimpleNamespace(function=function, callspec=callspec, originalname="test_a", path=Path("b"))
    )


def refused_with(alive):
    transcript = Transcript()
    transcript.step("cql", ["SELECT"], {"via": "n1"})
    with pytest.raises(Unavailable), transcript.noting_errors():
        raise Unavailable("Words are not compared.", Consistency.ALL, 3, alive)
    return transcript


def test_a_record_must_exist_be_current_and_agree(monkeypatch, tmp_path):
    monkeypatch.setattr(records, "RECORDED", tmp_path)
    with pytest.raises(pytest.fail.Exception, match="missing"):
        record_of(original).check(refused_with(2))

    record_of(original, "cassandra").write(refused_with(2), "three nodes")
    record_of(reworded).check(refused_with(2))
    with pytest.raises(pytest.fail.Exception, match="stale"):
        record_of(changed).check(refused_with(2))
    with pytest.raises(pytest.fail.Exception, match=r"\+  Unavailable consistency=ALL required=3 alive=1"):
        record_of(original).check(refused_with(1))


def test_every_record_has_its_scenario():
    scenarios = {
        (file.stem.removeprefix("test_"), name)
        for file in RECORDED.parent.glob("test_*.py")
        for name, fixtures in re.findall(r"def test_(\w+)\(([^)]*)", file.read_text(encoding="utf-8"))
        if "simulate" not in fixtures
    }
    recorded = {(file.parent.name, file.stem.partition("-")[0]) for file in RECORDED.glob("*/*.txt")}
    assert recorded and recorded - scenarios == set()
