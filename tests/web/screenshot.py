"""Takes the picture in the README, of real nodes: python -m tests.web.screenshot FILE."""

import sys

from playwright.sync_api import expect

import ringlab
from tests.support.web import chromium, serving


def main(path):
    racks = {"rack1": 2, "rack2": 2, "rack3": 2}
    with (
        ringlab.Cluster(name="demo", datacenters={"dc1": racks}, num_tokens=4) as cluster,
        serving(cluster) as (_, url),
        chromium() as browser,
    ):
        page = browser.new_page(viewport={"width": 1600, "height": 900}, reduced_motion="reduce")
        page.goto(url)
        page.get_by_role("button", name="Load sample data").click()
        expect(page.locator("#verdict")).to_contain_text("agree", timeout=30_000)
        replicas = cluster.where("sample.users", "ada").replicas
        coordinator = next(node for node in cluster.nodes if node not in replicas)
        cluster.kill([node for node in cluster.nodes if node not in replicas][-1])
        page.locator(f".disc[data-node={replicas[-1]}]").click()
        page.get_by_role("button", name="Partition", exact=True).click()
        expect(page.locator("#said")).to_contain_text("In force")
        page.get_by_label("Coordinator").select_option(coordinator)
        page.get_by_label("CQL").fill("UPDATE sample.users SET city = 'Tokyo'\nWHERE name = 'ada'")
        page.get_by_role("button", name="Run").click()
        for evidence in ("#diagram >> text=keeps a hint", "#nodes mark", ".news li:nth-child(3)"):
            expect(page.locator(evidence).first).to_be_visible(timeout=60_000)
        page.locator("h1").click()
        page.screenshot(path=path)


if __name__ == "__main__":
    main(sys.argv[1])
