"""Every tour runs to its end at 1280x720, with 12 nodes in two datacenters and six replicas."""

import re

import pytest
from playwright.sync_api import expect

import ringlab
from tests.web.browser.driving import take_tour

RACKS = {"rack1": 2, "rack2": 2, "rack3": 2}


@pytest.fixture(scope="module")
def cluster():
    with ringlab.Cluster(datacenters={"east": RACKS, "west": RACKS}) as cluster:
        yield cluster


@pytest.fixture
def page(blank, url):
    blank.goto(url)
    expect(blank.locator("main")).to_be_visible()
    return blank


def test_where_data_lives(page, cluster):
    take_tour(page, "Where data lives", {2: {".value": ["'Paris'"]}, 3: {".value": ["'Lagos'"]}})
    expect(page.locator("#roll .name")).to_have_text(cluster.where("sample.users", "femi").replicas)
    expect(page.locator("#walk .key")).to_have_count(2)


def test_group_by(page):
    take_tour(page, "GROUP BY", {4: {"#rows td": ["Lagos", "30", "Oslo", "8"]}})
    expect(page.locator("#diagram")).to_contain_text("folds groups")


def test_a_clock_loses_a_write(page):
    take_tour(page, "A clock loses a write", {4: {"#rows td": ["London"]}, 5: {".value": ["'Rome'"]}})


def test_a_stale_read(page):
    differing = {
        ".value": ["✓ 'Tokyo'", "✕ 'London'"],
        ".rule": ["newer timestamp"],
        "#verdict": "≠ they differ",
    }
    take_tour(page, "A stale read", {3: differing, 4: {"#rows td": ["London"]}, 5: {".value": ["'Tokyo'"]}})


def test_a_deleted_row_returns(page):
    checks = {
        3: {".value": ["✓ (tombstone)", "✕ (missing)", "✕ 'kettle'", "✕ (missing)"]},
        4: {".value": ["✓ 'kettle'", "✕ (missing)"]},
        5: {"#rows td": ["kettle"], "#verdict": "= they agree"},
    }
    take_tour(page, "A deleted row returns", checks)


def test_adding_a_node(page, cluster):
    take_tour(page, "Adding a node", {3: {".disc.chosen text": ["n13"]}})
    key = re.search(r"For '(\w+)'", page.locator("#tour-text").inner_text())[1]
    assert "n13" in cluster.where("sample.users", key).replicas
    assert page.locator(".range.faded").count() > 0
