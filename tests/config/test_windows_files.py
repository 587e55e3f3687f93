"""cluster.yaml and experiment files, as Windows editors and word processors save them."""

import pytest

from ringlab.config import cluster_file
from ringlab.config.values import SpecError
from ringlab.lab import Experiment

CLUSTER = """\
# Two racks.
name: "café"
datacenters:
  dc1: {a: 1, b: 1}
tokens:
  n1:
    - -5
num_tokens: 1
"""
EXPERIMENT = """\
# One fault.
name: "café"
about: |
  It\u2019s “quoted” prose,\xa0with
  two lines.
faults:
    - {at: 1s, kill: n1}
duration: 2s
"""

SAME = {
    "CRLF": lambda text: text.replace("\n", "\r\n").encode(),
    "CR": lambda text: text.replace("\n", "\r").encode(),
    "mixed line ends": lambda text: text.replace("\n", "\r\n", 3).encode(),
    "BOM": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "UTF-16 LE": lambda text: ("\ufeff" + text.replace("\n", "\r\n")).encode("utf-16-le"),
    "UTF-16 BE": lambda text: ("\ufeff" + text).encode("utf-16-be"),
    "no last line end": lambda text: text.rstrip().encode(),
    "blank lines at the end": lambda text: (text + "\r\n \r\n").encode(),
}
REFUSED = {
    ":2: not UTF-8 text, at byte 0xE9; save the file as UTF-8": lambda text: text.encode("cp1252"),
    "UTF-16 without a byte order mark": lambda text: "name: a\n".encode("utf-16-le"),
    "as in UTF-32": lambda text: text.encode("utf-32"),
    "found Ctrl-Z": lambda text: text.encode() + b"\x1a",
    "is U+000C": lambda text: text.encode() + b"\f",
    ":7: not valid YAML: found a tab": lambda text: text.replace("    -", "\t-").encode(),
    ":2: not valid YAML: found a tab": lambda text: text.replace("name: ", "name:\t").encode(),
    ":2: name: found a typographic character, left double quotation mark": (
        lambda text: text.replace('"café"', "“café”").encode()
    ),
    "left single quotation mark": lambda text: text.replace('"café"', "\u2018café\u2019").encode(),
    "double low-9 quotation mark": lambda text: text.replace('"café"', "„café“").encode(),
    "en dash": lambda text: (
        text.replace("    - -5", "    \u2013 5").replace("- {at: 1s, kill: n1}", "\u2013 heal").encode()
    ),
    ":2: name: found a typographic character, no-break space": (
        lambda text: text.replace('"café"', "café\xa0").encode()
    ),
    "no-break space (U+00A0)": lambda text: text.replace("    -", "\xa0\xa0\xa0\xa0-").encode(),
    "zero width space": lambda text: text.replace("name", "\u200bname").encode(),
    "zero width no-break space": lambda text: text.replace("name", "\ufeffname").encode(),
}


@pytest.fixture(params=["cluster", "experiment"])
def read(request, tmp_path):
    """Saves the sample in some way, and gives what it says."""

    def read(save):
        path = tmp_path / "file.yaml"
        if request.param == "cluster":
            path.write_bytes(save(CLUSTER))
            return cluster_file.load(path)
        path.write_bytes(save(EXPERIMENT))
        return Experiment.load(path).keys

    return read


@pytest.mark.parametrize("way", SAME)
def test_these_load_the_same(read, way):
    assert read(SAME[way]) == read(str.encode)


@pytest.mark.parametrize("cause", REFUSED)
def test_the_others_are_refused_with_their_cause(read, cause):
    with pytest.raises(SpecError) as refusal:
        read(REFUSED[cause])
    assert cause in str(refusal.value)


def test_typography_is_kept_where_it_is_plainly_meant(tmp_path):
    (path := tmp_path / "file.yaml").write_text(
        "name: '“a”\xa0b'\nabout: Ada\u2019s “test” \u2013 one\n", encoding="utf-8"
    )
    experiment = Experiment.load(path)
    assert (experiment.name, experiment.about) == ("“a”\xa0b", "Ada\u2019s “test” \u2013 one")
