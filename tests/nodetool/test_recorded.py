"""ringlab's nodetool against what Cassandra's answered to script.txt, with the figures masked."""

import json
import re

import pytest

from ringlab import Simulation
from ringlab.nodetool import nodetool
from tests.nodetool.record import RECORDED, play

CASSANDRAS = json.loads(RECORDED.read_text())
# These are Cassandra's tokens for the two nodes, so that both sides have the same ranges.
TOKENS = {"n1": [-604636117148410631, 1371172049809888854], "n2": [6619323185506798808, 7676106973582795951]}

MASKS = {
    r"[0-9a-f]{8}-[0-9a-f-]{27}": "<id>",
    r"\d+(\.\d+)? ?(bytes|B|KiB|MiB)\b": "<size>",
    r"NaN|-?\d+(\.\d+)*(E-?\d+)?": "<number>",
    r"repairPaxos: \w+|null null|<number> DAYS|throttling disabled \(<number>\)$|(?<=MiB/s\))\s+<number>": "",
}
# Cassandra's lines that ringlab leaves out.
LEFT_OUT = re.compile(r"NET_VERSION|SSTABLE_VERSIONS|condition satisfied")
# Cassandra lists the lines of these commands in the order of a hash table.
UNORDERED = ("status", "-pp status", "describecluster")
# ringlab words these failures itself, so only the status and the beginning are compared.
OWN_WORDS = {
    "getendpoints ks t x": "error: ",
    "decommission": "nodetool: Unsupported operation: ",
    "move 5": "error: ",
    "repair ks": "error: Repair job has failed with the error message: ",
}
# Their columns are as wide as figures or names that differ. Any other line must match to the space.
UNALIGNED = (*UNORDERED, "ring", "tablehistograms", "tpstats", "netstats", "compactionstats", "listsnapshots")


@pytest.fixture(scope="module")
def ringlabs():
    cluster = Simulation(name="Test Cluster", nodes=2, tokens=TOKENS)
    return play(
        lambda arguments: nodetool(cluster, "n1", arguments),
        lambda cql: cluster.execute(cql, node="n1"),
        cluster.stop,
    )


def masked(answer):
    lines = []
    for line in [*answer["out"], *(f"stderr: {line}" for line in answer["err"])]:
        for pattern, mask in MASKS.items():
            line = re.sub(pattern, mask, line)
        if not LEFT_OUT.search(line):
            lines.append(re.sub(" +", " ", line).rstrip() if answer["line"].startswith(UNALIGNED) else line)
    return sorted(lines) if answer["line"] in UNORDERED else lines


def types_by_key(document, path=()):
    if not isinstance(document, dict):
        return {path: "text" if isinstance(document, str) else "number"}
    return {
        at: kind for key, value in document.items() for at, kind in types_by_key(value, (*path, key)).items()
    }


@pytest.mark.parametrize("number", range(len(CASSANDRAS)), ids=[each["line"][:30] for each in CASSANDRAS])
def test_an_answer_has_cassandras_layout_and_status(ringlabs, number):
    ours, theirs = ringlabs[number], CASSANDRAS[number]
    line = theirs["line"]
    assert (ours["line"], len(ringlabs)) == (line, len(CASSANDRAS))
    if line == "enablegossip":  # The node is drained, so this cannot work, and Cassandra does not say so.
        assert (ours["status"], theirs["status"]) == (1, 0)
        return
    assert ours["status"] == theirs["status"]
    if line in OWN_WORDS:
        assert all((each["err"] or each["out"])[0].startswith(OWN_WORDS[line]) for each in (ours, theirs))
    elif "json" in line:
        found, known = (types_by_key(json.loads("".join(each["out"]))) for each in (ours, theirs))
        # Cassandra's replica had served no read, and it writes an average of nothing as text.
        assert {at[-1][:7] for at, _ in found.items() - known.items()} <= {"average"}
        assert all(re.match("sai_|twcs|sstable.*level|read_latency$", at[-1]) for at in known.keys() - found)
    elif line == "tpstats":  # Cassandra lists a pool only once it has been used.
        assert {each.split()[0] for each in set(masked(ours)) - set(masked(theirs))} == {
            "AntiEntropyStage",
            "CounterMutationStage",
        }
    elif "table_estimates" in line:
        assert ours["out"] == theirs["out"]
    elif line.startswith("repair -"):  # Cassandra's client repeats that the repair has completed.
        assert masked(ours) == masked(theirs)[:-1]
    else:
        assert masked(ours) == masked(theirs)


@pytest.mark.parametrize("line", ["ring", "tablehistograms ks t", "netstats"])
def test_columns_of_a_fixed_width_are_as_wide_as_cassandras(ringlabs, line):
    ours, theirs = (
        next(each["out"] for each in side if each["line"] == line) for side in (ringlabs, CASSANDRAS)
    )
    assert [len(each) for each in ours[3:]] == [len(each) for each in theirs[3:]]
