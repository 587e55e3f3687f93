import ast
import inspect
import re
from itertools import pairwise
from pathlib import Path
from random import Random

import pytest

from ringlab.config.cluster_file import FILE_KEYS, load
from ringlab.config.settings import SETTING_TYPES, parse_settings
from ringlab.config.spec import ClusterSpec, SpecError
from ringlab.model.settings import Settings
from tests.support.paths import ROOT

REFERENCE = (ROOT / "docs/cluster-yaml.md").read_text(encoding="utf-8")

EVERY_KEY = """\
name: café
datacenters:
  dc1: &racks {a: 1, b: 1}
  dc2: *racks
num_tokens: 4
allocate_tokens_for_local_replication_factor: 2
tokens:
  n1:
    - -5
    - 7
strict: yes
port: 9100
addresses: ports
settings:
  request_timeout: 250ms
  dynamic_snitch: false
"""


@pytest.fixture
def read(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def read(content, **overrides):
        path = Path("c.yaml")
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return load(path, **overrides)

    return read


def refusal(read, content, **overrides):
    with pytest.raises(SpecError) as caught:
        read(content, **overrides)
    assert str(caught.value).isprintable()
    return str(caught.value)


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_says_what_build_does(read, encoding, newline):
    assert read(EVERY_KEY.replace("\n", newline).encode(encoding)) == ClusterSpec.build(
        name="café",
        datacenters={"dc1": {"a": 1, "b": 1}, "dc2": {"a": 1, "b": 1}},
        num_tokens=4,
        allocate_tokens_for_local_replication_factor=2,
        tokens={"n1": [-5, 7]},
        strict=True,
        port=9100,
        addresses="ports",
        settings={"request_timeout": "250ms", "dynamic_snitch": False},
    )


def test_names_stay_as_written(read):
    spec = read("name: 1.10\ndatacenters: {no: {01: 1}}")
    assert (spec.name, spec.members[0].datacenter, spec.members[0].rack) == ("1.10", "no", "01")


def test_a_section_may_be_commented_out(read):
    assert read("settings:\n  # dynamic_snitch: false\ntokens:\n") == ClusterSpec.build()


def test_overrides_win(read):
    spec = read(EVERY_KEY, nodes=5, port=0, name=None, settings={"dynamic_snitch": True})
    assert (len(spec.members), spec.port, spec.name) == (5, 0, "café")
    assert spec.settings == Settings(request_timeout=0.25, dynamic_snitch=True)


def test_a_bad_override_is_not_blamed_on_the_file(read):
    assert refusal(read, "nodes: 3", nodes=0).startswith("nodes: expected")
    assert refusal(read, EVERY_KEY, settings={"dynamic_snitch": 2}).startswith("settings.dynamic_snitch:")
    assert refusal(read, "nodes: 3", prot=1) == "prot: unknown key; did you mean port?"
    assert refusal(read, "settings: {x: 1}", settings={"dynamic_snitch": True}).startswith("c.yaml:1:")
    assert refusal(read, "settings: 5", settings={"dynamic_snitch": True}).startswith("c.yaml:1: settings:")


MISTAKES = {
    "name: x\nnum_token: 4": "2: num_token: unknown key; did you mean num_tokens?",
    "Nodes: 4": "1: Nodes: unknown key; did you mean nodes?",
    "zzz: 4": "1: zzz: unknown key; choose from nodes, datacenters,",
    "cluster_name: x": "1: cluster_name: unknown key; use name",
    "dynamic_snitch: false": "1: dynamic_snitch: belongs under settings",
    "nodes: 1\n\nnodes: 2": "3: nodes: given twice, first on line 1",
    "nodes:": "1: nodes: expected a value, found nothing",
    "nodes: three": "1: nodes: expected a whole number from 1 to 1000, found 'three'",
    "nodes: 1001": "1: nodes: expected a whole number from 1 to 1000, found 1001",
    "nodes: 1\ndatacenters: {a: {b: 1}}": "1: nodes: give either nodes or datacenters, not both",
    "nodes:3": "1: expected keys and values such as `nodes: 3`, found 'nodes:3'",
    "- nodes: 3": "1: expected keys and values such as `nodes: 3`, found a list",
    "datacenters:\n  dc1: 3": "2: datacenters.dc1: expected a mapping such as {rack1: 3}, found '3'",
    "datacenters:\n  dc1:\n    a: 0": "3: datacenters.dc1.a: expected a whole number from 1 to 1000, found 0",
    "datacenters:\n  a: &r {r: 600}\n  b: *r": "3: datacenters.b.r: this makes 1200 nodes, and the limit",
    "name: [a]": "1: name: expected a name of 1 to 128 printable characters, found a list",
    '"a\\nb": 1': "1: 'a\\nb': expected a name",
    "num_tokens: 1537": "1: num_tokens: expected a whole number from 1 to 1536, found 1537",
    "strict: maybe": "1: strict: expected true or false, found 'maybe'",
    "port: 70000": "1: port: expected a whole number from 0 to 65535, found 70000",
    "addresses: loopback": "1: addresses: 'loopback' is not supported; did you mean loopbacks?",
    "tokens:\n  n4: [1]": "2: tokens.n4: no such node; the nodes are n1 to n3",
    "tokens:\n  n1: []": "2: tokens.n1: expected a list of 1 to 1536 tokens, found an empty list",
    "tokens:\n  n1: [1]\n  n2:\n  - 2\n  - 1": "5: tokens.n2: token 1 is already given to n1",
    "tokens: {n1: [9223372036854775808]}": "1: tokens.n1: expected a whole number from -922337203685477",
    "a: 1\n\tb: 2": "2: not valid YAML: found a tab; use spaces",
    "name: x\nsettings: {a: 1\nport: 2": "3: not valid YAML: expected ',' or '}', but got ':' (while parsing",
    "name:\xa0x\nport: 1": "1: found a typographic character, no-break space (U+00A0)",
    'name: "\\UFFFFFFFF"': " not valid YAML: a number or escape is out of range",
    "nodes: 1\n---\nnodes: 2": "2: a second YAML document starts here; only one is allowed",
    "name: !!python/name:os.name x": "1: name: YAML tags are not supported",
    "name: &a [*a]": "1: name: this alias has no finished anchor before it",
    "settings: {<<: {}}": "1: settings.<<: YAML merge keys are not supported",
    "[a]: 1": "1: a key must be a plain name",
    "": " the file is empty",
    "# nodes: 3\n---\n": " the file is empty",
}

SETTING_MISTAKES = {
    "hinted_handof_enabled: no": "ringlab has no such setting; did you mean hinted_handoff_enabled?",
    "read_request_timeout_in_ms: 50": "ringlab has no such setting; did you mean read_request_timeout?",
    "concurrent_compactors: 32": "a Cassandra setting that ringlab does not support",
    "num_tokens: 4": "not under settings; use num_tokens at the top level",
    "commitlog_sync: group": "'group' is not supported; choose from batch, periodic",
    "request_timeout: 2000": "expected a duration such as 2000ms (a whole number, then one of ns, us,",
    "request_timeout: 1.5s": "expected a duration",
    "request_timeout: -1s": "expected a duration",
    "request_timeout: 1ms": "expected from 10ms to 3650d, found '1ms'",
    "memtable_heap_space: 32MB": "expected a size such as 32MiB (a whole number, then one of B, KiB,",
    "commitlog_segment_size: 2GiB": "expected from 1KiB to 2047MiB, found '2GiB'",
    "phi_convict_threshold: 4": "expected a number from 5 to 16, found '4'",
    "dynamic_snitch:": "expected true or false, found nothing",
}


@pytest.mark.parametrize("content", MISTAKES)
def test_mistakes_name_the_line_and_key(read, content):
    assert refusal(read, content).startswith(f"c.yaml:{MISTAKES[content]}")


@pytest.mark.parametrize("line", SETTING_MISTAKES)
def test_mistakes_in_settings(read, line):
    message = f"c.yaml:2: settings.{line.split(':')[0]}: {SETTING_MISTAKES[line]}"
    assert refusal(read, f"settings:\n  {line}").startswith(message)


def test_files_that_cannot_be_read(read, tmp_path):
    for path in (tmp_path / "missing.yaml", tmp_path):
        with pytest.raises(SpecError, match=f"^{re.escape(str(path))}: cannot be read: "):
            load(path)


def test_limits(read):
    bomb = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n},' * 9}]\n" for n in range(30))
    assert refusal(read, bomb) == "c.yaml:6: more than the limit of 50000 values, with aliases expanded"
    assert "more than the limit" in refusal(read, f"name: &a {'x' * 100_000}\ntokens: [{'*a,' * 100}]")
    assert refusal(read, "name: " + "[" * 100_000) == "c.yaml:1: name: nested deeper than the limit of 20"
    assert refusal(read, "#" * (2**20 + 1)) == "c.yaml: larger than the limit of 1 MiB"
    assert len(refusal(read, "nodes: " + "9" * 10_000)) < 200


def test_a_damaged_file_loads_or_is_refused_in_one_line(read):
    random = Random(0)
    scraps = [
        *"\t\n\0 :,-[]{}&*!|>'\"%?#~",
        "\\U99999999",
        '"\\UFFFFFFFF"',
        '"\\ud800"',
        "---\n",
        "%YAML 9\n",
        "",
    ]
    refused = 0
    for _ in range(400):
        start = random.randrange(len(EVERY_KEY))
        try:
            read(EVERY_KEY[:start] + random.choice(scraps) + EVERY_KEY[start + random.randrange(8) :])
        except SpecError as error:
            assert str(error).startswith("c.yaml:") and str(error).isprintable()
            refused += 1
    assert 0 < refused < 400


def table(heading):
    """The first two columns of the table under a heading of the reference."""
    section = REFERENCE.split(f"## {heading}\n")[1].split("\n## ")[0]
    return dict(re.findall(r"^\| `(\w+)` \| `?(.*?)`? \|", section, re.MULTILINE))


def test_the_reference_lists_every_key():
    assert sorted(table("Keys")) == sorted(FILE_KEYS)


def test_the_reference_lists_every_setting_with_its_default():
    assert sorted(table("Settings")) == sorted(SETTING_TYPES), "update the table in docs/cluster-yaml.md"
    defaults = {name: [] if text == "[]" else text for name, text in table("Settings").items()}
    assert parse_settings(defaults) == Settings()


def test_the_reference_describes_each_setting_as_its_docstring_does():
    (declaration,) = ast.parse(inspect.getsource(Settings)).body
    meanings = {
        field.target.id: " ".join(after.value.value.split())
        for field, after in pairwise(declaration.body)
        if isinstance(field, ast.AnnAssign) and isinstance(after, ast.Expr)
    }
    assert list(meanings) == list(SETTING_TYPES), "each setting needs a docstring"
    lines = re.sub(r"\[(.*?)\]\(.*?\)", r"\1", REFERENCE).splitlines()  # The reference may add links.
    for name, meaning in meanings.items():
        row = f"| `{name}` | `{table('Settings').get(name, 'DEFAULT')}` | {meaning} |"
        assert row in lines, f"docs/cluster-yaml.md needs this row: {row}"


def test_the_examples_load(read):
    assert load(ROOT / "cluster.yaml") == ClusterSpec.build(name="demo")
    examples = re.findall(r"```yaml[^\n]*\n(.*?)```", REFERENCE, re.DOTALL)
    assert [len(read(example).members) for example in examples] == [8, 5, 3]
