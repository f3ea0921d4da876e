"""What the manual points to is there."""

import re
from urllib.parse import unquote, urlsplit

import pytest
import support
from manual import pages

pytestmark = pytest.mark.core

EVERY_PAGE = [*pages.PAGES, support.ROOT / "CHANGELOG.md", support.ROOT / "benchmarks/README.md"]
PACKAGE = support.ROOT / "grader"
OUR_FOLDERS = ("grader", "tests", "docs", "benchmarks", "examples", ".ci")
SOURCE_ENDINGS = (".py", ".txt", "/")


def test_every_link_leads_to_a_file_and_a_heading():
    broken = []
    for page in EVERY_PAGE:
        for link in pages.links(page):
            address = urlsplit(link)
            if address.scheme:
                continue
            target = (page.parent / unquote(address.path)).resolve() if address.path else page
            heading = unquote(address.fragment)
            if not target.exists() or (heading and heading not in pages.anchors(target)):
                broken.append(f"{pages.name_of(page)}: {link}")
    assert broken == []


def test_the_front_page_leads_to_every_page():
    front = support.ROOT / "docs/README.md"
    linked = {urlsplit(each).path for each in pages.links(front)}
    assert {each.name for each in front.parent.glob("*.md")} - linked == {"README.md"}


def test_every_source_path_exists():
    """A path is from the root, or from the package. Developers' pages also give just its end."""
    packages = [each.name for each in PACKAGE.iterdir() if (each / "__init__.py").exists()]
    bundled_labs = [
        f"{side}/{each.name}/"
        for side in ("reference", "student_template")
        for each in (support.ROOT / side).iterdir()
    ]
    gone = []
    for page in EVERY_PAGE:
        for span in filter(re.compile(r"[\w./-]+").fullmatch, pages.spans(page)):
            first = span.partition("/")[0] if "/" in span else ""
            if first in OUR_FOLDERS or span.startswith(tuple(bundled_labs)):
                found = (support.ROOT / span).exists()
            elif first in packages:
                found = (PACKAGE / span).exists()
            elif page.name in ("CONTRIBUTING.md", "architecture.md"):
                is_source = span.endswith(SOURCE_ENDINGS) and not re.search("NAME|conftest", span)
                found = not is_source or any(PACKAGE.rglob(span.rstrip("/")))
            else:
                continue
            if not found:
                gone.append(f"{pages.name_of(page)}: {span}")
    assert gone == []
