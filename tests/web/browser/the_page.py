"""What the page shows belongs to what was asked, and its commands do what they say."""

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
from tests.web.browser.driving import assert_in_view, assert_readable, command, press, run, send, take_tour

MARKUP = "<b id=injected>&amp;</b>"


@pytest.fixture(scope="module")
def cluster():
    with ringlab.Cluster(nodes=3, settings={"write_request_timeout": "10s"}) as cluster:
        yield cluster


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


def test_an_empty_cluster_offers_sample_data(blank, cluster, url):
    cluster.connect().execute("DROP KEYSPACE IF EXISTS sample")
    cluster.disconnect()
    blank.goto(url)
    expect(blank.locator(".range")).to_have_count(48)
    assert "#" not in blank.url
    press(blank, "Load sample data")
    expect(blank.locator(".value, .rule")).to_have_text(["all agree", "'London'"])
    expect(blank.locator("#owns")).to_contain_text("the keys of sample")
    expect(blank.locator("#welcome")).to_be_hidden()

    blank.get_by_label("Key: name text").fill("femi")
    blank.reload()  # The token, the table and the key are kept.
    location = cluster.where("sample.users", "femi")
    expect(blank.locator("#token code")).to_have_text(str(location.token))
    expect(blank.locator("#roll .name")).to_have_text(location.replicas)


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
    expect(page.locator("#replicas .value")).to_have_text([f"'{MARKUP}'"])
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
    page.locator(".disc[data-node=n3]").click()
    page.get_by_role("button", name="Partition", exact=True).dblclick()
    expect(page.locator(".disc.chosen")).to_have_count(0)
    press(page, "Add a node")
    expect(page.locator("#said")).to_contain_text("heal it first")
    assert [fault.kind for fault in cluster.faults()] == ["clock", "link", "partition"]
    press(page, "Heal: clock n1: skew -1h")
    expect(page.locator(".standing li")).to_have_count(2)
    press(page, "Heal all")
    expect(page.locator("#said")).to_have_text("Healed 2 faults.")
    assert cluster.faults() == []

    cluster.disk("n3", wipe=True)
    expect(page.locator(".loses .value")).to_have_text("✕ (missing)")
    await_gossip(cluster)
    press(page, "Repair")
    expect(page.locator("#said")).to_contain_text("The repair streamed")
    expect(page.locator("#verdict")).to_have_text("= they agree")


def test_a_tour_runs_on_three_nodes_and_again_after_it_was_left_half_way(page):
    run(page, "DELETE FROM sample.carts WHERE name = 'ada'", level="ALL")
    take_tour(page, "A deleted row returns", {5: {"#rows td": ["kettle"]}})


def test_a_tour_says_what_it_found_in_place_of_a_false_sentence(page):
    text = page.locator("#tour-text")
    press(page, "A stale read")
    expect(text).to_contain_text("Every replica says that ada lives in London")
    page.get_by_label("Key: name text").fill("bo")
    expect(text).to_contain_text("the page now shows another")
    page.get_by_label("Key: name text").fill("ada")
    expect(text).to_contain_text("Every replica says")

    page.get_by_label("Skew clocks by").fill("1h")
    command(page, "n1", "Skew", "clock n1")
    run(page, "UPDATE sample.users SET city = 'Rome' WHERE name = 'ada'", level="ALL")
    expect(text).to_contain_text("hold 'Rome'. A stamp in the future")
    press(page, "A clock loses a write")
    expect(page.locator("#tour-place")).to_contain_text("A clock loses a write, 1 of")
    expect(text).to_contain_text("hold 'Rome'. A stamp in the future")
    run(page, "TRUNCATE sample.users")
    expect(text).to_contain_text("hold nothing")


def test_a_statement_is_refused_in_view_while_another_waits(page):
    held = []
    page.route("**/api/statement", lambda route: held.append(route))
    send(page, "SELECT city FROM sample.users WHERE name = 'bo'")
    send(page, "SELECT city FROM sample.users WHERE name = 'eli'")
    expect(page.locator("#refusal")).to_contain_text("Not sent")
    [first] = until(lambda: page.title() and held)  # Playwright runs its handlers only during a call.
    first.continue_()
    expect(page.locator("#rows td")).to_have_text("Oslo")
    expect(page.locator("#asked")).to_contain_text("name = 'bo'")
    assert_in_view(page, "#refusal, #asked")


def test_describe_is_whole_and_half_a_key_is_a_question(page):
    run(page, "DESCRIBE TABLE sample.readings")
    assert re.fullmatch(r"(?s)CREATE TABLE sample.readings \(\n.*;", page.locator("#rows pre").inner_text())
    page.get_by_label("Table").select_option("sample.readings")
    expect(page.locator("#replicas")).to_contain_text("what is value 2 of the key?")
    page.get_by_label("Key: city text").fill("'Oslo'")
    page.get_by_label("Key: day int").fill("1")
    expect(page.locator(".value")).to_have_text(["4", "6"])


def test_with_nodes_down_the_page_claims_only_what_it_read(page, cluster):
    cluster.stop("n2", "n3")
    expect(page.locator("#verdict")).to_have_text("only n1 was read: nothing is compared")
    expect(page.locator(".rule")).to_have_text("the only replica read")
    until(lambda: sum(each.up for each in cluster.status(node="n1")) == 1)
    run(page, "SELECT * FROM sample.users WHERE name = 'ada'")
    expect(page.locator(".shortfall")).to_contain_text("QUORUM needs 2 replicas. n1 believed 1 alive")
    expect(page.locator("#diagram .party")).to_have_text(["client", "n1", "n2", "n3"])
    expect(page.locator(".news")).to_contain_text("marked n3 down")

    cluster.kill("n1")
    page.reload()
    expect(page.locator("#replicas")).to_have_text("No node answers, so the tables are unknown.")
    press(page, "Heal all")
    expect(page.locator(".value")).to_have_text(["'London'"])


def test_a_node_joins_and_coordinates(page, cluster):
    press(page, "Add a node")
    expect(page.locator("#said")).to_contain_text("n4 joined")  # The refused one used up no name.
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
    expect(page.locator("#roll .name")).to_have_count(6)


def test_fifty_nodes_stay_apart_and_on_the_screen(blank, url):
    show_fifty_nodes(blank, url)
    assert_readable(blank)
    expect(blank.locator(".datacenter")).to_have_text(["east", "west"])
    expect(blank.locator(".disc.replica text")).to_have_count(6)  # In a crowd, few others are named.
    blank.get_by_role("button", name=re.compile("^n12,")).click()
    expect(blank.locator(".disc.chosen text")).to_have_text("n12")
    owners = blank.locator(".range:not(.faded, .copied) title").all_text_contents()
    assert len(owners) == 16 and all("of n12." in owner for owner in owners)

    blank.set_viewport_size({"width": 1920, "height": 1080})
    expect(blank.locator(".disc text")).to_have_count(50)
    discs = blank.locator(".disc .body").evaluate_all(
        "all => all.map(d => d.getBoundingClientRect().toJSON())"
    )
    centres = [complex(disc["x"], disc["y"]) for disc in discs]
    assert len(set(centres)) == 50
    assert min(abs(a - b) for a in centres for b in centres if a != b) >= discs[0]["width"] - 2 > 20
    assert blank.locator("#diagram .step").count() <= 10
    for element in ("html", "#diagram"):
        assert blank.locator(element).evaluate("e => e.scrollWidth <= e.clientWidth")
