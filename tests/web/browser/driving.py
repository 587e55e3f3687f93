"""What a user does on the page, and what must be in view."""

from playwright.sync_api import expect

expect.set_options(timeout=45_000)

# Returns the texts that are drawn under 11 px, counting any scaling of the picture that they are in.
_SMALL_TEXTS = """() => [...document.body.querySelectorAll('*')]
  .filter(e => e.checkVisibility() && e.localName !== 'title')
  .filter(e => [...e.childNodes].some(child => child instanceof Text && child.data.trim()))
  .filter(e => {
    const { a, b } = e.getScreenCTM?.() ?? { a: 1, b: 0 };
    return parseFloat(getComputedStyle(e).fontSize) * Math.hypot(a, b) < 10.99;
  })
  .map(e => e.textContent)"""
# For each part of the page that a step can speak of, what must then be seen.
_SUBJECTS = {
    "replicas": "#verdict, #roll > span, #replicas td",
    "rows": "#outcome, #rows td",
    "diagram": "#outcome, #diagram .party, #diagram .label",
    "faults": ".standing li",
    "ring": ".badge.key, #walk .badge",
}


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def command(page, node, name, said):
    page.locator(f".disc[data-node={node}]").click()
    press(page, name)
    expect(page.locator("#said")).to_contain_text(said)
    expect(page.locator(".disc.chosen")).to_have_count(0)


def send(page, cql, node="n1", level="QUORUM"):
    page.get_by_label("CQL").fill(cql)
    page.get_by_label("Coordinator").select_option(node)
    page.get_by_label("Level").select_option(level)
    press(page, "Run")


def run(page, cql, node="n1", level="QUORUM"):
    with page.expect_response("**/api/statement"):
        send(page, cql, node, level)
    expect(page.locator("#outcome")).not_to_contain_text("Waiting")


def assert_in_view(page, selector):
    """Every element that matches is whole on the screen: not below it, and not scrolled out of its panel."""
    hidden = page.locator(selector).evaluate_all(
        """all => new Promise(resolve => {
          if (!all.length) resolve(['nothing matches']);
          const cut = seen => seen.filter(e => e.target.isConnected && e.intersectionRatio < 0.98);
          const texts = seen => seen.map(e => e.target.textContent);
          const observer = new IntersectionObserver(seen => resolve(texts(cut(seen))));
          all.forEach(element => observer.observe(element));
        })"""
    )
    assert hidden == [], selector


def assert_readable(page):
    assert_in_view(page, "#controls button, #run, #nodes button, .disc")
    assert page.evaluate(_SMALL_TEXTS) == []
    fits = "e => e.scrollWidth <= e.clientWidth && e.scrollHeight <= e.clientHeight"
    assert page.locator("html").evaluate(fits)


def _steps(page, title):
    """Yields at each step of a tour, once the page has found its sentence true and its subject is in view."""
    press(page, title)
    for number in range(1, 10):
        expect(page.locator("#tour-place")).to_contain_text(f"{title}, {number} of")
        expect(page.locator("#tour")).to_have_attribute("data-state", "true")
        assert_readable(page)
        subjects = page.locator(".discussed").evaluate_all("all => all.map(each => each.id)")
        assert subjects
        for subject in subjects:
            assert_in_view(page, _SUBJECTS[subject])
        yield number
        if page.locator("#tour-next").is_hidden():
            return
        page.keyboard.press("Enter")  # A tour keeps the focus on its button.


def take_tour(page, title, checks):
    """`checks` has, for some steps, a selector and the texts that it must find."""
    numbers = []
    for number in _steps(page, title):
        numbers.append(number)
        for selector, texts in checks.get(number, {}).items():
            expect(page.locator(selector)).to_have_text(texts)
    assert numbers[-1] == max(checks)
