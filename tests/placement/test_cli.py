import json
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest
from rich.cells import cell_len

from ringlab.cli import main

PASTED = Path(__file__).parent / "recorded" / "even.ring.txt"


@pytest.fixture
def ringlab(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("RINGLAB_DIR", str(tmp_path / "state"))
    Path("cluster.yaml").write_text("datacenters: {dc1: {a: 2, b: 2, c: 2}, dc2: {a: 3}}\nnum_tokens: 4\n")
    Path("rows.csv").write_text("who,n\n東京,1\n[red]\x1b[2J,2\n東京,3\n", "utf-8")

    def run(command, status=0):
        monkeypatch.setattr(sys, "argv", ["ringlab", *command.replace("PASTED", str(PASTED)).split()])
        with pytest.raises(SystemExit) as exit:
            main()
        output, errors = capsys.readouterr()
        assert exit.value.code == status, errors
        return errors if status else output

    return run


@pytest.mark.parametrize("width", [80, 120])
@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("ring", "replication dc1=3,dc2=3"),
        ("ring --ranges --replication simple:2", "THROUGH"),
        ("where --types int,text -5 ada", "0x0004fffffffb00000361646100"),
        ("plan", "ANY DATACENTER"),
        ("ring -n 5", "5 nodes in 1 rack and 1 datacenter, 20 tokens"),
        ("where --types int,text -5 'ada'", "0x0004fffffffb00000361646100"),
        ("where -n 2 ada --svg key.svg", "2 nodes"),
        ("plan -n 4 --add 1 --svg moves.svg --highlight n5", "After:  5 nodes"),
        ("plan --add dc1/a=1 --remove n7 --vnodes 8 --allocator random", "hash mod N"),
        ("plan --racks 2 --new-replication 2 --fail n1,dc2 --fail-any 2 --fail-any rack", "(dropped)"),
        ("plan --from-nodetool PASTED --add 1", "127.0.8.10"),
        ("plan --keys rows.csv --key who --key n:int", r"'[red]\x1b[2J'"),
    ],
)
def test_answers_fit_the_terminal_and_come_as_json(ringlab, monkeypatch, command, words, width):
    monkeypatch.setenv("COLUMNS", str(width))
    output = ringlab(command)
    assert words in output
    assert all(line.isprintable() and cell_len(line) <= width for line in output.split("\n"))
    assert json.loads(ringlab(f"{command} --json"))


def test_where_names_the_token_and_replicas(ringlab):
    found = json.loads(ringlab("where -f cluster.yaml --replication dc2=3 --types int 42 --json"))
    assert (found["key"], found["token"]) == ("0000002a", -7160136740246525330)
    assert sorted(found["replicas"]) == ["n7", "n8", "n9"]


@pytest.mark.parametrize("nodes", [1, 70])
def test_names_stay_text_in_the_picture(ringlab, nodes):
    Path("cluster.yaml").write_text(f"datacenters: {{'<b>&amp;': {{'\"/><a>': {nodes}}}}}\nnum_tokens: 1\n")
    ringlab("ring --svg ring.svg")
    elements = list(ElementTree.parse("ring.svg").iter())
    assert {"<b>&amp;", '"/><a>'} <= {element.text for element in elements}
    assert sum(element.tag.endswith("}path") for element in elements) == nodes


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("ring --replication dc3=1", "no datacenter 'dc3'"),
        ("ring --highlight n1", "give --svg too"),
        ("ring -n 3 --from-nodetool PASTED", "either --nodes or --from-nodetool"),
        ("ring --replication 0", "not a replication factor"),
        ("ring --replication dc1=0", "no replica anywhere"),
        ("ring shop -f cluster.yaml", "only a running cluster has keyspaces"),
        ("where --types int ada", "Unable to make int"),
        ("where --types int 1 2", "(int)"),
        ("where --types txet ada", "did you mean text?"),
        ("plan --add many", "--add"),
        ("plan --add 1000", "too many nodes to balance"),
        ("plan --vnodes 0", "vnodes"),
        ("plan --remove dc1,dc2", "every node"),
        ("plan --fail a", "such as dc1/a"),
        ("plan --fail-any 10", "from 1 to 9"),
        ("plan --key who", "--keys"),
        ("plan --keys rows.csv", "name a partition key"),
        ("plan --keys rows.ods --key who", "save it as .xlsx or CSV"),
        ("plan --keys rows.csv --key who --encoding ascii", "not ascii text"),
        ("plan --keys rows.csv --key who --encoding hex", "no text encoding"),
        ("plan --from-nodetool rows.csv", "expected the output of `nodetool ring`"),
    ],
)
def test_a_mistake_gets_one_line(ringlab, command, words):
    [line] = ringlab(command, status=2).splitlines()
    assert words in line
