"""The Jinja2 environment, and the one style sheet and one script that pages may hold."""

from __future__ import annotations

import contextlib
import re
import shlex
import sys
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from markupsafe import Markup, escape

from grader import __version__
from grader.core.model import figure
from grader.core.text import plural, printable
from grader.reports.view import points_text

if TYPE_CHECKING:
    import jinja2

TEMPLATES = Path(__file__).with_name("templates")
_SHEETS = ("base.css", "report.css", "class.css")
_CODE_SPAN = re.compile(r"`([^`\n]+)`")


@cache
def stylesheet() -> str:
    """The exact text of every page's <style>, for a content policy to hash."""
    text = "".join((TEMPLATES / name).read_text(encoding="utf-8") for name in _SHEETS)
    text = re.sub(r"/\*.*?\*/", "", text, flags=re.DOTALL)
    return re.sub(r" ?([{};]) ?", r"\1", " ".join(text.split()))


@cache
def script() -> str:
    """The exact text of the class page's <script>."""
    return (TEMPLATES / "class.js").read_text(encoding="utf-8")


@cache
def environment(*folders: Path) -> jinja2.Environment:
    """Templates in `folders` may extend and import the reports' own."""
    import jinja2

    made = jinja2.Environment(
        loader=jinja2.FileSystemLoader([*folders, TEMPLATES]),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
        bytecode_cache=_bytecode_cache(),
    )
    made.filters.update(plural=plural, figure=figure, points=points_text, prose=prose)
    made.filters.update(shell=shlex.quote)
    made.globals.update(stylesheet=Markup(stylesheet()))
    return made


def render(template: str, context: dict[str, Any], *folders: Path) -> str:
    """Control codes are made visible here, once, whichever field they came in."""
    return printable(environment(*folders).get_template(template).render(context))


def prose(text: str) -> Markup:
    """A message, with what stands between backticks set as code. Nothing else is markup."""
    escaped = escape(text)
    return Markup(_CODE_SPAN.sub(r"<code>\1</code>", str(escaped))) if "`" in text else escaped


def _bytecode_cache() -> jinja2.BytecodeCache:
    """Keep compiled templates where Python keeps compiled modules, if that can be written."""
    import jinja2
    from jinja2.bccache import Bucket

    class BestEffort(jinja2.FileSystemBytecodeCache):
        def load_bytecode(self, bucket: Bucket) -> None:
            with contextlib.suppress(OSError, EOFError, ValueError):
                super().load_bytecode(bucket)

        def dump_bytecode(self, bucket: Bucket) -> None:
            with contextlib.suppress(OSError):
                Path(self.directory).mkdir(exist_ok=True)
                super().dump_bytecode(bucket)

    tag = f"{sys.implementation.cache_tag}-{jinja2.__version__}-{__version__}"
    return BestEffort(str(TEMPLATES.with_name("__pycache__")), f"template-%s.{tag}.cache")
