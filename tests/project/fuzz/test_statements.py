"""Damaged copies of the behaviour scripts' statements are run or refused, on a whole node."""

import pytest

import ringlab
from ringlab.cql.plans import UNSET
from ringlab.model.consistency import Consistency
from ringlab.model.errors import RequestError, ServerError
from ringlab.native import responses
from ringlab.node.statements import QueryOptions
from tests.oracles.referee.script import find_scripts
from tests.support.damage import ROUNDS, damaged_text, random_for, words_of

SCRIPTS = 16 * ROUNDS
STATEMENTS = 100  # The first so many of a script, in a short run.
MUTANTS = 3
REPLICATION = {"class": "SimpleStrategy", "replication_factor": 1}


def any_value(random):
    count = random.randrange(3).to_bytes(4)
    sized = b"".join((4).to_bytes(4) + random.randbytes(4) for _ in range(random.randrange(4)))
    plain = random.randbytes(random.choice((0, 1, 2, 4, 4, 4, 8, 16)))
    return random.choice((None, UNSET, b"a", count, count, plain, plain, sized, count + sized))


def attempt(cluster, keyspace, text, random):
    """Whether it ran. Values are bound as bytes, and the answer is encoded, as for a driver."""

    async def run(node):
        statement = node.statements.parse(text, keyspace)
        values = [any_value(random) for _ in statement.plan.variables]
        responses.result(
            await node.coordinator.execute(statement, QueryOptions(Consistency.ONE, values, 50)), 4
        )

    try:
        outcome = cluster.loop.run(cluster.backend.machines["n1"].call(run, 60))
        if isinstance(outcome, Exception):
            raise outcome
    except Exception as error:
        if isinstance(error, RequestError) and not isinstance(error, ServerError):
            return False
        error.add_note(f"in {keyspace}: {text!r:.2000}")
        raise
    return True


@pytest.mark.parametrize("number", range(SCRIPTS))
def test_a_damaged_statement_is_run_or_refused(number, record_property):
    random = random_for(number)
    script = random.choice(find_scripts())
    texts = [step.statement for step in script.steps()]
    spares = words_of(" ".join(texts))
    outcomes = []
    with ringlab.Simulation(nodes=1, strict=random.random() < 0.5) as cluster:
        cluster.execute(f"CREATE KEYSPACE {script.keyspace} WITH replication = {REPLICATION}")
        for text in texts if ROUNDS > 1 else texts[:STATEMENTS]:
            copies = [damaged_text(random, text, spares) for _ in range(MUTANTS)]
            copies.insert(random.choice((0, 0, MUTANTS)), text)  # Last, so that a damaged table is made too.
            outcomes += [attempt(cluster, script.keyspace, copy, random) for copy in copies]
        cluster.flush()
        cluster.stop("n1")
        cluster.start("n1")
        cluster.execute("DESCRIBE SCHEMA")
        assert not [line for line in cluster.logs("n1") if "Traceback" in line]
    assert not all(outcomes)
    record_property("inputs", len(outcomes) * MUTANTS // (MUTANTS + 1))
