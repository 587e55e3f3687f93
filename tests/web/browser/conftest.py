"""The page in Chromium, against real node processes. `make test-ui` runs these; `make test` does not."""

import pytest

from tests.support.web import chromium, serving


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture(scope="module")
def url(cluster):
    with serving(cluster) as (_, url):
        yield url


@pytest.fixture
def blank(browser, url):
    """A tab in which a script's error, a breach of the policy or a request to elsewhere fails the test."""
    page = browser.new_page(viewport={"width": 1280, "height": 720}, reduced_motion="reduce")
    problems = []
    page.on("pageerror", lambda error: problems.append(error))
    page.on("console", lambda line: "Failed to load resource" in line.text or problems.append(line.text))
    page.on("request", lambda sent: sent.url.startswith(url.partition("#")[0]) or problems.append(sent.url))
    yield page
    page.close()
    assert not problems
