"""The generator repeats itself, tolerates only what the docs list, and cannot make ringlab fail."""

import os
import subprocess
import sys
from contextlib import closing

import pytest

import ringlab
from tests.oracles.referee.client import Client
from tests.oracles.referee.fuzz.contest import Contest, Contestant
from tests.oracles.referee.fuzz.differences import INTERNAL_ERRORS, TOLERATED, Difference
from tests.oracles.referee.fuzz.rounds import generate
from tests.oracles.referee.script import Step, parse_steps
from tests.support.paths import ROOT


def test_a_seed_gives_the_same_round_in_any_process():
    program = "from tests.oracles.referee.fuzz.rounds import generate; print(ascii(generate(1, 0)))"
    environment = os.environ | {"PYTHONHASHSEED": "7"}
    printed = subprocess.check_output([sys.executable, "-c", program], cwd=ROOT, env=environment, text=True)
    assert printed.strip() == ascii(generate(1, 0))
    assert generate(2, 0) != generate(1, 0) != generate(1, 1)


@pytest.mark.parametrize("topic", TOLERATED)
def test_a_tolerated_difference_is_in_the_docs(topic):
    assert f"| {topic} |" in (ROOT / "docs" / "differences.md").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("theirs", "ours", "tolerated"),
    [
        ("error 0x0000: java.lang.AssertionError", "error 0x2200: no", True),
        ("error 0x0000: java.lang.AssertionError", "error 0x0000: KeyError", False),
        ("error 0x2200: one reason", "error 0x2200: another", False),
        ("1.0", "1.00", False),
    ],
)
def test_what_is_tolerated(theirs, ours, tolerated):
    assert Difference(Step(statement="SELECT"), [theirs], [ours]).tolerated == tolerated


class Forgetful:
    """Answers a query with the writes that it has seen, apart from one."""

    def __init__(self, forgets):
        self._forgets = forgets

    def reset(self, *_):
        self.seen = []

    def request(self, steps):
        answers = []
        for step in steps:
            reads = step.statement.startswith("SELECT")
            answers.append([str(self.seen)] if reads else [])
            if not reads and step.statement != self._forgets:
                self.seen.append(step.statement)
        return answers


def test_a_lost_write_ends_the_round_and_is_all_that_its_script_keeps(monkeypatch):
    monkeypatch.setattr(Contestant, "begin", Forgetful.reset)
    monkeypatch.setattr(Contestant, "answer", Forgetful.request)
    contest = Contest(Forgetful(None), Forgetful("UPDATE 137"))
    (finding,) = contest.play(parse_steps("\n".join(f"UPDATE {n};" for n in range(400)), "writes"))
    assert (contest.compared, contest.abandoned) == (200, 1)
    script = contest.shrink(finding, trials=30).script()
    assert [step.statement for step in parse_steps(script, "found")] == ["UPDATE 137", "SELECT * FROM t"]


def test_ringlab_accepts_most_statements_and_fails_on_none():
    steps, answers = [], []
    with (
        ringlab.Cluster(nodes=3, num_tokens=2, strict=True) as cluster,
        closing(Client(cluster.contact_points, cluster.port)) as client,
    ):
        contestant = Contestant(client, "generated")
        for number in range(10):
            contestant.begin()
            steps += (played := generate(0, number)[:120])
            answers += ["\n".join(answer) for answer in contestant.answer(played)]
    pairs = zip(steps, answers, strict=True)
    assert [(step.source, answer) for step, answer in pairs if any(map(answer.count, INTERNAL_ERRORS))] == []
    assert sum("error 0x" in answer for answer in answers) < len(answers) / 3
