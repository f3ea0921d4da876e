"""What the style guide means in Python."""

from __future__ import annotations

import keyword
import re
from collections.abc import Iterable

from grader.analysis.style.faults import Excuses, Fault
from grader.analysis.style.guide import StyleGuide
from grader.analysis.style.indentation import Margins
from grader.analysis.syntax import Code
from grader.kit.style_schema import Style
from grader.languages.python import lines, pep8


class PythonGuide(StyleGuide):
    rules = ("pycodestyle",)
    function_comment = "a docstring, or a comment,"
    code_signs = re.compile(
        r"[=\[\]{}]|\w\(|^(?:if|elif|else|for|while|try|except|finally|with|class|def)\b.*:$"
        r"|^(?:return|import|from|raise|del|global|assert|yield|print)\b|^(?:pass|break|continue)$"
    )
    trailing_comment = re.compile(r"\s#")
    keywords = frozenset({*keyword.kwlist, "print"})

    def judge_lines(
        self, code: Code, rules: Style, excuses: Excuses
    ) -> tuple[Margins, Iterable[Fault]]:
        statements = lines.statements(code)
        for statement in statements:
            excuses.spread(statement.row, statement.last_row)
        margins = Margins(code.lines, lines.placements(statements), rules.indentation)
        return margins, pep8.faults(code, statements, margins, rules)


GUIDE = PythonGuide()
