"""The page in Chromium, against real node processes. `make test-ui` runs these; `make test` does not."""

import re
from concurrent.futures import ThreadPoolExecutor

import msgspec
import pytest
from cassandra import ConsistencyLevel
from cassandra.query import SimpleStatement
from playwright.sync_api import expect

import ringlab
from ringlab.web import cluster_state, sample, sequence_diagram
from ringlab.web.console import Answer
from tests.support.processes import until
from tests.support.web import chromium, serving

expect.set_options(timeout=30_000)

MARKUP = "<b id=injected>&amp;</b>"


@pytest.fixture(scope="module")
def cluster():
    with ringlab.Cluster(nodes=3, settings={"write_request_timeout": "700ms"}) as cluster:
        yield cluster


@pytest.fixture(scope="module")
def url(cluster):
    with serving(cluster) as (_, url):
        yield url


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def blank(browser, url):
    """A tab in which a script's error, a breach of the policy or a request to elsewhere fails the test."""
    page = browser.new_page(viewport={"width": 1600, "height": 900}, reduced_motion="reduce")
    problems = []
    page.on("pageerror", lambda error: problems.append(error))
    page.on("console", lambda line: "Failed to load resource" in line.text or problems.append(line.text))
    page.on("request", lambda sent: sent.url.startswith(url.partition("#")[0]) or problems.append(sent.url))
    yield page
    page.close()
    assert not problems


@pytest.fixture
def page(blank, cluster, url):
    """Of a healthy cluster with the sample data, watching ada."""
    cluster.heal()
    await_gossip(cluster)
    session = cluster.connect(schema_metadata_enabled=False, max_schema_agreement_wait=0)
    for cql in sample.statements(cluster.membership):
        session.execute(SimpleStatement(cql, consistency_level=ConsistencyLevel.ALL))
    cluster.disconnect()
    blank.goto(url)
    blank.get_by_label("Table").select_option("sample.users")
    blank.get_by_label("Key: name text").fill("ada")
    return blank


def await_gossip(cluster):
    until(lambda: all(each.up for node in cluster.nodes for each in cluster.status(node=node)))


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def command(page, node, name, said):
    page.locator(f".disc[data-node={node}]").click()
    press(page, name)
    expect(page.locator("#said")).to_contain_text(said)
    expect(page.locator(".disc.chosen")).to_have_count(0)


def run(page, cql, node="n1", level="QUORUM"):
    page.get_by_label("CQL").fill(cql)
    page.get_by_label("Coordinator").select_option(node)
    page.get_by_label("Level").select_option(level)
    with page.expect_response("**/api/statement"):
        press(page, "Run")
    expect(page.locator("#outcome")).not_to_contain_text("Waiting")


def advance(page, step):
    page.keyboard.press("Enter")  # A tour keeps the focus on its button.
    expect(page.locator("#tour-place")).to_contain_text(f"{step} of")


def test_an_empty_cluster_offers_sample_data(blank, cluster, url):
    cluster.connect().execute("DROP KEYSPACE IF EXISTS sample")
    cluster.disconnect()
    blank.goto(url)
    expect(blank.locator(".range")).to_have_count(48)
    assert "#" not in blank.url
    press(blank, "Load sample data")
    expect(blank.locator("#replicas td")).to_contain_text(["'London'"] * 3 + ["all agree"])
    expect(blank.locator("#welcome")).to_be_hidden()

    blank.reload()  # The token is kept.
    blank.get_by_label("Table").select_option("sample.users")
    blank.get_by_label("Key: name text").fill("femi")
    location = cluster.where("sample.users", "femi")
    expect(blank.locator("#token code")).to_have_text(str(location.token))
    expect(blank.locator("#replicas thead b")).to_have_text(location.replicas)


def test_without_the_token_the_page_says_what_to_do(blank, url):
    blank.goto(url.partition("#")[0])
    expect(blank.get_by_role("alert")).to_contain_text("open the whole address")
    expect(blank.locator("main")).to_be_hidden()


def test_messages_fly_and_stay_unless_motion_is_reduced(page):
    group = "SELECT name, count(*) FROM sample.orders GROUP BY name"
    steps = ["ONE", "scatter", "serves rows", "folds groups", "gather", "8 rows"]
    run(page, group, level="ONE")
    assert page.locator("#diagram .step").count() >= len(steps)
    assert page.locator(".packet").count() == 0
    expect(page.locator("#diagram .label")).to_contain_text(steps)
    expect(page.locator("#rows tbody tr")).to_have_count(8)

    page.emulate_media(reduced_motion="no-preference")
    press(page, "Replay")
    page.locator(".packet").first.wait_for(state="attached")
    expect(page.locator("#diagram .label")).to_contain_text(steps)
    expect(page.locator(".packet")).to_have_count(0)


def test_keys_and_values_stay_text(page):
    run(page, f"UPDATE sample.users SET city = '{MARKUP}' WHERE name = '{MARKUP}'", level="ALL")
    run(page, f"""SELECT city AS "{MARKUP}" FROM sample.users WHERE name = '{MARKUP}'""")
    expect(page.locator("#rows th, #rows td")).to_have_text([MARKUP, MARKUP])
    page.get_by_label("Key: name text").fill(MARKUP)
    expect(page.locator("#replicas .value")).to_have_text([f"'{MARKUP}'"] * 3)
    run(page, f'SELECT "{MARKUP}" FROM sample.users')
    expect(page.locator("#outcome")).to_contain_text(MARKUP)
    assert page.locator("#injected").count() == 0


def test_the_keyboard_alone_kills_a_node_and_runs_a_statement(page, cluster):
    def tab_to(selector):
        for _ in range(40):
            page.keyboard.press("Tab")
            if page.locator(f"{selector}:focus").count():
                return
        pytest.fail(f"Tab never reaches {selector}")

    tab_to(".node")
    page.keyboard.press("ArrowDown")
    page.keyboard.press("Space")
    tab_to("[data-command=kill]")
    page.keyboard.press("Enter")
    expect(page.get_by_role("button", name=re.compile("^n2, down"))).to_contain_text("✕ down")
    assert not cluster.is_running("n2")
    expect(page.locator("#verdict")).to_contain_text("n2 not read")
    expect(page.locator("[data-command=kill]")).to_be_focused()

    tab_to("#cql")
    page.keyboard.insert_text("SELECT * FROM sample.users WHERE name = 'ada'")
    page.keyboard.press("Enter")
    expect(page.locator("#rows td")).to_have_text(["ada", "London"])


def test_buttons_break_heal_and_repair(page, cluster):
    press(page, "Kill")
    expect(page.locator("#said")).to_have_text("Choose a node first.")
    command(page, "n3", "Pause", "Paused n3")
    assert cluster.is_paused("n3")
    command(page, "n3", "Resume", "Resumed n3")
    command(page, "n1", "Skew", "clock n1: skew -1h")
    command(page, "n2", "Delay", "delay 300ms")
    command(page, "n3", "Partition", "partition n3")
    assert [fault.kind for fault in cluster.faults()] == ["clock", "link", "partition"]
    press(page, "Heal: clock n1: skew -1h")
    expect(page.locator(".standing li")).to_have_count(2)
    press(page, "Heal all")
    expect(page.locator("#said")).to_have_text("Healed 2 faults.")
    assert cluster.faults() == []

    cluster.disk("n3", wipe=True)
    expect(page.locator("#replicas .loses")).to_have_text("✕ (missing)")
    await_gossip(cluster)
    press(page, "Repair")
    expect(page.locator("#said")).to_contain_text("The repair streamed")
    expect(page.locator("#verdict")).to_have_text("= they agree")


def test_the_tour_of_a_stale_read_ends_with_replicas_that_agree(page):
    press(page, "A stale read")
    expect(page.locator("#tour-place")).to_contain_text("1 of")
    advance(page, 2)
    advance(page, 3)
    expect(page.locator("#replicas .value")).to_have_text(["✓ 'Tokyo'", "✓ 'Tokyo'", "✕ 'London'"])
    expect(page.locator("#replicas .rule")).to_have_text("newer timestamp")
    expect(page.locator("#diagram")).to_contain_text("keeps a hint")
    expect(page.locator("#diagram .arrow.lost").first).to_be_attached()
    expect(page.locator("#nodes mark")).to_have_text("1")
    advance(page, 4)
    expect(page.locator("#rows td")).to_have_text("London")
    advance(page, 5)
    expect(page.locator("#replicas .value")).to_have_text(["'Tokyo'"] * 3)
    expect(page.locator(".news")).to_contain_text("delivered 1 hint")


def test_the_other_tours_show_what_they_say(page):
    press(page, "A clock loses a write")
    expect(page.locator("#tour-place")).to_contain_text("1 of")
    for step in (2, 3, 4):
        advance(page, step)
    expect(page.locator("#rows td")).to_have_text("London")
    advance(page, 5)
    expect(page.locator("#replicas .value")).to_have_text(["'Rome'"] * 3)

    press(page, "Where data lives")
    expect(page.locator("#tour-place")).to_contain_text("Where data lives, 1 of")
    for step in (2, 3, 4):
        advance(page, step)
    expect(page.locator("#diagram")).to_contain_text("gather")


def test_a_node_joins_and_coordinates(page, cluster):
    press(page, "Add a node")
    expect(page.locator("#said")).to_contain_text("n4 joined")
    expect(page.locator(".range")).to_have_count(64)
    run(page, "SELECT city FROM sample.users WHERE name = 'bo'", "n4", "ALL")
    expect(page.locator("#rows td")).to_have_text("Oslo")
    expect(page.locator("#diagram")).to_contain_text("reply")


def fifty_nodes():
    """What the server would answer for a simulated cluster, by call."""
    racks = {"rack1": 9, "rack2": 8, "rack3": 8}
    with ringlab.Simulation(datacenters={"east": racks, "west": racks}, seed=1) as cluster:
        for cql in sample.statements(cluster.membership):
            cluster.execute(cql, consistency="ALL")
        answer = Answer(cluster.now_us())
        with cluster.events(gossip=False) as events:
            cluster.execute(
                "SELECT name, count(*) FROM sample.orders GROUP BY name", consistency="ONE", trace=1
            )
        answer.ended_us = cluster.now_us()
        told = {
            "steps": sequence_diagram.build_sequence_diagram(
                "n1", "ONE", answer, [e for e in events if e.details.get("trace")]
            )
        }
        cluster.kill("n7", "n31")
        cluster.partition("n44")
        return {
            "state": cluster_state.state(cluster, "sample.users") | {"news": []},
            "partition": cluster_state.partition(cluster, "sample.users", ["ada"]),
            "statement": told | {"trace": 1, "answer": answer},
            "story": told,
        }


def show_fifty_nodes(page, url):
    with ThreadPoolExecutor(1) as thread:  # Playwright's event loop has this one.
        answers = thread.submit(fifty_nodes).result()
    page.route(
        "**/api/*",
        lambda route: route.fulfill(body=msgspec.json.encode(answers[route.request.url.rpartition("/")[2]])),
    )
    page.goto(url)
    page.get_by_label("Table").select_option("sample.users")
    page.get_by_label("Key: name text").fill("ada")
    run(page, "SELECT name, count(*) FROM sample.orders GROUP BY name", level="ONE")
    expect(page.locator("#replicas thead b")).to_have_count(6)


def test_fifty_nodes_stay_apart_and_on_the_screen(blank, url):
    show_fifty_nodes(blank, url)
    discs = blank.locator(".disc .body").evaluate_all(
        "all => all.map(d => d.getBoundingClientRect().toJSON())"
    )
    centres = [complex(disc["x"], disc["y"]) for disc in discs]
    assert len(set(centres)) == 50
    assert min(abs(a - b) for a in centres for b in centres if a != b) >= discs[0]["width"] - 2 > 24
    expect(blank.get_by_role("button", name="Heal all")).to_be_in_viewport()
    assert blank.locator("#diagram .step").count() <= 10
    for element in ("html", "#diagram"):
        assert blank.locator(element).evaluate("e => e.scrollWidth <= e.clientWidth")
