"""Reading the manual as a reader sees it: its commands, code spans, links and headings."""

import re
import shlex
from functools import cache

import support
from markdown_it import MarkdownIt

PAGES = [
    *support.ROOT.glob("docs/*.md"),
    *(support.ROOT / name for name in ("README.md", "CONTRIBUTING.md", "examples/README.md")),
]
# A block that names no language may also be output or a diagram, so its commands go by their look.
COMMAND = re.compile(
    r"(\w+=\S+ )*(\.\S*/\S+|grader [a-z-].*|(python3?|pip|pytest|git|gh|docker|dask|cd|rm|cp|mkdir"
    r"|make|unzip|curl|sudo|apt-get|openssl|ruff|mypy|sh|bash)\b.*|\.venv/.*)"
)


def name_of(page):
    return page.relative_to(support.ROOT).as_posix()


@cache
def blocks(page):
    return MarkdownIt().enable("table").parse(page.read_text(encoding="utf-8"))


def inline(page, *kinds):
    return [each for block in blocks(page) for each in block.children or () if each.type in kinds]


def spans(page):
    return [each.content for each in inline(page, "code_inline")]


def links(page):
    return [
        each.attrs.get("href") or each.attrs["src"] for each in inline(page, "link_open", "image")
    ]


def anchors(page):
    """Name the headings as GitHub does."""
    tokens = blocks(page)
    titles = [tokens[at + 1] for at, each in enumerate(tokens) if each.type == "heading_open"]
    texts = ["".join(each.content for each in title.children) for title in titles]
    return {re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") for text in texts}


def commands(page):
    """List the commands in the page's blocks, each without its comment."""
    lines = []
    for block in blocks(page):
        if block.type not in ("fence", "code_block"):
            continue
        own = [each.strip() for each in block.content.replace("\\\n", "").splitlines()]
        if block.info in ("sh", "bash", "shell"):
            lines += own
        elif block.info == "console":
            lines += [each.removeprefix("$ ") for each in own if each.startswith("$ ")]
        elif not block.info:
            lines += [each for each in own if COMMAND.fullmatch(each)]
    parts = [part for line in lines for part in re.sub(r"(^|\s)#.*", "", line).split("&&")]
    return [" ".join(each.split()).removeprefix(".venv/bin/") for each in parts if each.strip()]


def gist(command):
    """Give the subcommand, the format and the options of a `grader` command, without values."""
    words = shlex.split(command.replace("[", "").replace("]", ""))[1:]
    named = words[:2] if words[0] == "export" and words[1:] and words[1].islower() else words[:1]
    return {*named, *(each.partition("=")[0] for each in words if each.startswith("--"))}
