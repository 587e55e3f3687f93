"""Statements that differ only in their literals share a plan, and nobody can tell."""

import re
from collections import defaultdict
from itertools import islice

import pytest

import ringlab
from ringlab.cql.parse.lexer import LITERALS, spans, split_literals, tokenize
from ringlab.model.errors import InvalidRequest, RequestError
from ringlab.node import statements
from ringlab.util.user_errors import UsageError
from tests.oracles.referee.script import SETTINGS, find_scripts
from tests.support.damage import ROUNDS, damaged_text, random_for, words_of
from tests.support.metrics import calls_made
from tests.support.simulated import launch

SCRIPTS = [script for script in find_scripts() if not script.logs_in]
STATEMENTS = 60  # The first so many of a script, in a short run.
AWKWARD = {
    "INTEGER": ["0", "-1", "1", "2", "128", "2147483648", "9" * 20],
    "FLOAT": ["1.", "-0.5e3", "1e999", "1e-99999999999", "nan", "-Infinity"],
    "STRING": ["''", "'it''s'", "$$1 'é'$$", "'{}'", "'/* 1'"],
    "HEX": ["0x", "0x1", "0x00000001"],
}


def literals_of(text):
    """Each literal's kind, start and end."""
    try:
        tokens, ends = tokenize(text), dict(spans(text, 0))
    except RequestError:
        return []
    return [(token.kind, token.start, ends[token.start]) for token in tokens if token.kind in LITERALS]


def with_other_literals(random, text, spares):
    found = literals_of(text)
    for kind, start, end in reversed(found):
        if random.random() < max(0.2, 1.5 / len(found)):
            choices = AWKWARD.get(kind, spares[kind]) if random.random() < 0.3 else spares[kind]
            text = text[:start] + random.choice(choices) + text[end:]
    return text


def outcomes_of(keyspace, texts):
    outcomes = []
    with ringlab.Simulation(nodes=1, settings=SETTINGS) as cluster:
        replication = {"class": "SimpleStrategy", "replication_factor": 1}
        cluster.execute(f"CREATE KEYSPACE {keyspace} WITH replication = {replication}")
        cluster.execute(f"USE {keyspace}")
        for text in texts:
            try:
                result = cluster.execute(text)
                outcomes.append((text, repr(list(result)), result.columns, result.warnings))
            except (RequestError, UsageError) as error:
                outcomes.append((text, repr(error)))
    return outcomes


@pytest.mark.parametrize("number", range(8 if ROUNDS == 1 else len(SCRIPTS)))
def test_a_shared_plan_answers_and_refuses_as_a_plan_of_its_own_does(number, monkeypatch):
    random = random_for(number)
    script = random.choice(SCRIPTS) if ROUNDS == 1 else SCRIPTS[number]
    written = [step.statement for step in script.steps()][: STATEMENTS if ROUNDS == 1 else None]
    spares = defaultdict(list)
    for text in written:
        for kind, start, end in literals_of(text):
            spares[kind].append(text[start:end])
    texts = []
    for text in written:
        is_of_data = text.upper().startswith(("SELECT", "INSERT", "UPDATE", "DELETE", "BEGIN"))
        texts += [text, *(with_other_literals(random, text, spares) for _ in range(2 * is_of_data))]
    shared = outcomes_of(script.keyspace, texts)
    monkeypatch.setattr(statements, "_LONGEST_SHARED", 0)
    assert shared == outcomes_of(script.keyspace, texts)


def test_statements_with_vectors_share_plans_unnoticed(monkeypatch):
    random = random_for(0)
    usual = ["0", "-0", "1", "-2.", "0.1", "1e-46", "3.5e38", "1E+17", "16777217", "1.0000000596046448"]
    unusual = [*AWKWARD["FLOAT"], "9" * 400, "0." + "0" * 400 + "1", "'a'", "null", "1 + 1", "1, 2", "1 /**/"]

    def vector(_):
        items = [random.choice(unusual if random.random() < 0.03 else usual) for _ in range(3)]
        return f"[{random.choice([',', ', ']).join(items)}]"

    forms = [
        "INSERT INTO t (k, v) VALUES (#, @)",
        'UPDATE t SET "[d]" = @, l = @ WHERE k = #',
        "SELECT k, similarity_cosine(v, @), similarity_euclidean(v, @) FROM t ORDER BY v ANN OF @ LIMIT 2",
        'SELECT similarity_dot_product("[d]", @), similarity_cosine(@, v), v, l FROM t WHERE k = #',
        "SELECT JSON similarity_cosine(v, @) AS near, similarity_euclidean(v, @) FROM t WHERE k = #",
        "SELECT k, max(similarity_euclidean(v, @)), similarity_dot_product(v, @) FROM t GROUP BY k",
        "SELECT similarity_cosine(l, @) FROM t",
    ]
    texts = [
        'CREATE TABLE t (k int PRIMARY KEY, v vector<float, 3>, "[d]" vector<float, 3>, l list<double>)',
        "CREATE INDEX ON t (v) USING 'sai'",
    ]
    for form in random.choices(forms, [3, 2, 3, 1, 1, 1, 0.2], k=300 * ROUNDS):
        texts.append(re.sub("@", vector, form.replace("#", str(random.randrange(4)))))
    shared = outcomes_of("ks", texts)
    assert sum(len(outcome) == 4 and outcome[1] != "[]" for outcome in shared) > 40
    monkeypatch.setattr(statements, "_LONGEST_SHARED", 0)
    assert shared == outcomes_of("ks", texts)


def test_a_search_for_another_vector_is_not_planned_again(cluster):
    cluster.execute("CREATE TABLE near (k int PRIMARY KEY, v vector<float, 100>)")
    cluster.execute("CREATE INDEX ON near (v) USING 'sai'")
    cache = cluster.backend.machines["n1"].node.statements
    search = "SELECT similarity_cosine(v, {0}) FROM near ORDER BY v ANN OF {0} LIMIT 5"
    first, _, third = (calls_made(cache.parse, search.format([k + 0.1] * 100), "ks") for k in range(3))
    assert third < first / 5


def test_the_literals_that_are_split_off_are_those_of_the_lexer():
    random = random_for(0)
    texts = [step.statement for script in random.sample(SCRIPTS, 20) for step in script.steps()]
    spares = [*words_of(" ".join(texts)), "/* 1 */", "-- '\n", '"a 1"', "-", "P1D", "$$", "true", "e5"]
    spares += ["[1,2]", "[ -1.,\n2E+3 ]", "[1, 2, 3d]", "[1..2, 3]", "[1, 2 /* 3 */]", "[0, 0x1]", "[1,"] * 20
    for text in random.choices(texts, k=1500 * ROUNDS):
        text = damaged_text(random, text, spares)
        try:
            tokens = tokenize(text)
        except RequestError:
            continue
        shape, literals = split_literals(text)
        assert literals == [(token.kind, token.text) for token in tokens if token.kind in LITERALS]
        sources, rebuilt = (text[start:end] for _, start, end in literals_of(text)), ""
        for before, kind in zip(shape[::2], shape[1::2], strict=True):
            listed = kind.startswith("NUMBERS") and islice(sources, int(kind.removeprefix("NUMBERS")))
            rebuilt += before + (f"[{','.join(listed)}]" if listed else next(sources, ""))
        assert [token[:2] for token in tokenize(rebuilt)] == [token[:2] for token in tokens]


@pytest.fixture
def cluster():
    with launch(table="(k int PRIMARY KEY, v text, m map<text, int>)") as cluster:
        yield cluster


@pytest.mark.parametrize(
    "text",
    [
        "/* trace @ */ INSERT INTO t (k, v, m) VALUES (@, '@', {'a': @}) USING TTL @ /* span @ */",
        """INSERT INTO t JSON '{"k": @}'""",
        "SELECT m['a'] FROM t WHERE k IN (@, 1) LIMIT @;",
        "BEGIN BATCH UPDATE t SET m['@'] = 1 + @ WHERE k = ? IF v = '@' APPLY BATCH",
    ],
)
def test_other_literals_need_no_new_plan(cluster, text):
    cache = cluster.backend.machines["n1"].node.statements
    first, second = (cache.parse(text.replace("@", number), "ks") for number in ("1", "23"))
    assert first.plan is second.plan


def test_a_shared_plan_saves_most_of_the_work(cluster):
    cache = cluster.backend.machines["n1"].node.statements
    first, _, third = (
        calls_made(cache.parse, f"INSERT INTO t (k, v) VALUES ({k}, 'a')", "ks") for k in range(3)
    )
    assert third < first / 5


def test_a_selector_keeps_its_own_literal(cluster):
    cluster.execute("INSERT INTO t (k, m) VALUES (1, {'a': 1, 'b': 2})", consistency="ALL")
    results = [cluster.execute(f"SELECT m['{key}'] FROM t WHERE k = 1", node="n1") for key in "ab"]
    assert [(each.columns[0], each[0][0]) for each in results] == [("m['a']", 1), ("m['b']", 2)]


def test_a_shared_plan_ends_when_its_table_changes(cluster):
    cluster.execute("UPDATE t SET v = 'a' WHERE k = 1", node="n1")
    cluster.execute("ALTER TABLE t DROP v")
    with pytest.raises(InvalidRequest, match="Undefined column name v"):
        cluster.execute("UPDATE t SET v = 'b' WHERE k = 2", node="n1")


def test_the_nodes_that_aggregate_use_the_literals_of_each_statement(cluster):
    for k in range(10):
        cluster.execute("INSERT INTO t (k, v) VALUES (?, ?)", [k, "ab"[k < 3]], consistency="ALL")
    counts = [cluster.execute(f"SELECT count(*) FROM t WHERE v = '{v}' ALLOW FILTERING") for v in "abab"]
    assert counts == [[(7,)], [(3,)]] * 2
