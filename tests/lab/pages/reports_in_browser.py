"""Reports and sweeps in Chromium at 1280x720. `make test-ui` runs these; `make test` does not."""

import pytest

from ringlab.lab import Experiment, run, sweep
from tests.support.web import chromium

LONG = "checkout-service-of-the-storefront-in-"
CROWDED = {
    "cluster": {"nodes": 10, "num_tokens": 1},
    "schema": {"replication": 10},
    "clients": [
        {"name": f"{LONG}{number}", "node": f"n{number}", "consistency": "ONE", "rate": 5}
        for number in range(1, 7)
    ],
    "duration": "3s",
    "faults": [
        {
            "at": "1s",
            "partition": [["n1", "n2", "n7", "n8", "n9"], ["n3", "n4", "n5", "n6", "n10"]],
            "for": "1s",
        }
    ],
    "checks": ["stale_reads", "availability", "latency"],
}
# Lists each text of a chart that is too small, or lies partly outside its chart or the window.
UNREADABLE = """() => [...document.querySelectorAll("svg text")].filter(text => {
    const box = text.getBoundingClientRect(), chart = text.ownerSVGElement.getBoundingClientRect();
    const size = parseFloat(getComputedStyle(text).fontSize) * text.getScreenCTM().a;
    const right = Math.min(chart.right, innerWidth);
    return box.width && (size < 11 || box.left < chart.left - 1 || box.right > right + 1);
}).map(text => text.textContent)"""


@pytest.fixture(scope="module")
def page():
    with chromium() as browser:
        yield browser.new_page(viewport={"width": 1280, "height": 720})


def test_a_crowded_report_can_be_read_and_a_number_opens_its_diagram(page, tmp_path):
    run(Experiment(**CROWDED)).save(tmp_path)
    page.goto((tmp_path / "report.html").as_uri())
    assert page.evaluate(UNREADABLE) == []
    assert page.evaluate("document.documentElement.scrollWidth") <= 1280
    lanes = page.locator("#figure-1 .lane").all_text_contents()
    assert len(set(lanes)) == len(lanes) >= 12
    badge = page.locator(".badge").last
    figure = page.locator(f"#figure-{badge.text_content()}")
    assert not figure.locator("svg").is_visible()
    badge.click()
    assert figure.locator("svg").is_visible()
    assert 0 <= figure.bounding_box()["y"] + 1 < 360
    assert page.evaluate(UNREADABLE) == []


def test_a_sweeps_labels_and_ranges_fit(page, tmp_path):
    grid = {"clients.name": [f"{LONG * 2}east", f"{LONG * 2}west"], "clients.rate": [20, 40]}
    sweep(Experiment(duration="1s"), 2, grid, jobs=1).save(tmp_path)
    page.goto((tmp_path / "sweep.html").as_uri())
    assert page.evaluate(UNREADABLE) == []
