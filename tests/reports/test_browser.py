"""The pages in Chromium, under a content policy that allows only their one style and script."""

import base64
import hashlib

import pytest
import support

from grader.core.model import Submission
from grader.reports.overview import class_page, summarise
from grader.reports.pages import script, staff_page, student_page, stylesheet

ADDRESS = "http://localhost/"
# The lowest contrast between any text and the nearest background behind it.
LOWEST_CONTRAST = """() => {
  const light = (colour) => {
    const [r, g, b] = colour.match(/[\\d.]+/g).map((n) => n / 255)
      .map((c) => c <= 0.04045 ? c / 12.92 : ((c + 0.055) / 1.055) ** 2.4);
    return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
  };
  const behind = (element) => {
    const colour = getComputedStyle(element).backgroundColor;
    return colour === "rgba(0, 0, 0, 0)" ? behind(element.parentElement) : colour;
  };
  return Math.min(...[...document.body.querySelectorAll("*")].map((element) => {
    const ratio = light(getComputedStyle(element).color) / light(behind(element));
    return Math.max(ratio, 1 / ratio);
  }));
}"""


def source_hash(text):
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=support.chromium())


@pytest.fixture
def show(browser):
    """Open some HTML. Every request is answered here, so none leaves the browser."""
    policy = (
        f"default-src 'none'; style-src {source_hash(stylesheet())}; "
        f"script-src {source_hash(script())}"
    )
    complaints, pages = [], []

    def open_page(html, **options):
        page = browser.new_page(**options)
        pages.append(page)
        page.on("console", lambda message: complaints.append(message.text))
        page.on("pageerror", lambda error: complaints.append(error))
        headers = {"Content-Security-Policy": policy, "Content-Type": "text/html"}
        page.route("**", lambda route: route.fulfill(body=html, headers=headers))
        page.goto(ADDRESS)
        return page

    yield open_page
    for page in pages:
        page.close()
    assert complaints == []


@pytest.fixture(scope="module")
def rows(make, lab):
    busy = summarise(lab, make.busy(lab))
    many = [{**busy, "id": f"s{n:03}", "score": str(n % 101)} for n in range(300)]
    away = make.grade(lab, who=Submission("a1", "Zoë Adé", missing=True), checks=(), sources=())
    return [*many, summarise(lab, away)]


@pytest.mark.parametrize("kind", ["student", "staff", "class"])
def test_a_page_fits_a_phone_and_can_be_read_in_light_and_dark(show, make, lab, rows, kind):
    grade = make.busy(lab, "long" * 40)
    html = {
        "student": student_page(lab, grade),
        "staff": staff_page(lab, grade),
        "class": class_page(lab, rows[-20:], ["A notice."]),
    }[kind]
    page = show(html, viewport={"width": 340, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") <= 340
    backgrounds = []
    for media, scheme in (("screen", "light"), ("screen", "dark"), ("print", "dark")):
        page.emulate_media(media=media, color_scheme=scheme)
        assert page.evaluate(LOWEST_CONTRAST) >= 4.5
        backgrounds.append(page.evaluate("getComputedStyle(document.body).backgroundColor"))
    assert len(set(backgrounds)) == 3 and backgrounds[2] == "rgb(255, 255, 255)"


def test_the_table_sorts_searches_and_filters(show, lab, rows):
    page = show(class_page(lab, rows))

    def column(number):
        return page.locator(f"#roll tbody tr > :nth-child({number})").all_text_contents()

    assert len(column(1)) == 200
    page.click("#roll th:nth-child(3) button")
    page.click("#more")
    scores = sorted((row["score"] for row in rows if row["score"]), key=int)
    assert column(3) == [*scores, ""]
    page.click("#roll th:nth-child(3) button")
    assert column(3) == scores[::-1][:200]
    page.fill("#search", "ade ZOE")
    assert column(1) == ["Zoë Adé a1"]
    page.click("#groups [data-search]")
    assert page.text_content("#shown") == "300 of 301 match"
    page.fill("#search", "")
    page.select_option("#category", "missing")
    assert column(2) == ["Missing"]


def test_without_javascript_every_student_is_listed(show, lab, rows):
    page = show(class_page(lab, rows), java_script_enabled=False)
    assert page.locator("#roll tbody tr").count() == len(rows)
    assert page.locator("#roll tbody tr").last.is_visible()
    assert not page.locator("#search").is_visible()
