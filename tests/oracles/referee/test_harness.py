"""The harness cannot hide a difference, and the recordings belong to the scripts as they are now."""

import pytest
from cassandra import cqltypes

from tests.oracles.referee.script import Script, ScriptError, find_scripts
from tests.oracles.referee.values import show


@pytest.mark.parametrize("script", find_scripts(), ids=lambda script: script.name)
def test_recording_is_of_the_current_script(script):
    recorded = script.recording.read_text(encoding="utf-8").splitlines()
    echoed = [line for line in recorded if not line.startswith("  >")]
    assert echoed == script.path.read_text(encoding="utf-8").splitlines(), f"record {script.name} again"


@pytest.mark.parametrize(
    ("kind", "shown"),
    [
        (cqltypes.BooleanType, {"01": "true", "02": "0x02", "": "0x"}),
        (cqltypes.DecimalType, {"000000010a": "1.0", "0000000264": "1.00", "00000001000a": "0x00000001000a"}),
        (cqltypes.FloatType, {"00000000": "0.0", "80000000": "-0.0", "3dcccccd": "0.1"}),
        (cqltypes.FloatType, {"7fc00000": "nan", "ffc00000": "0xffc00000", "7f7fffff": "3.4028235e+38"}),
        (cqltypes.Int32Type, {"00000001": "1", "01": "0x01", "": "0x"}),
        (cqltypes.IntegerType, {"01": "1", "0001": "0x0001", "": "0x"}),
        (cqltypes.UTF8Type, {"": "''", "6e756c6c": "'null'", "ff": "0xff"}),
    ],
)
def test_different_bytes_look_different(kind, shown):
    assert {raw: show(kind, bytes.fromhex(raw)) for raw in shown} == shown


@pytest.mark.parametrize("text", ["-- @pgae 2\nSELECT 1;", "-- @page two\nSELECT 1;", "SELECT 1"])
def test_malformed_script_is_refused(tmp_path, text):
    path = tmp_path / "bad.cql"
    path.write_text(text)
    with pytest.raises(ScriptError):
        Script(path).steps()
