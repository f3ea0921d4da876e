"""A Kattis problem statement in LaTeX as Markdown, as far as its plainest commands go."""

from __future__ import annotations

import re

_BRACED = r"\{([^{}]*)\}"
_RULES = [
    (r"(?m)(?<!\\)%.*$", ""),
    (rf"\\problemname{_BRACED}", r"# \1\n"),
    (rf"\\section\*?{_BRACED}", r"\n## \1\n"),
    (rf"\\subsection\*?{_BRACED}", r"\n### \1\n"),
    (r"``|''", '"'),
    (rf"\\texttt{_BRACED}", r"`\1`"),
    (rf"\\textbf{_BRACED}", r"**\1**"),
    (rf"\\(?:emph|textit){_BRACED}", r"*\1*"),
    (rf"\\includegraphics(?:\[[^\]]*\])?{_BRACED}", r"![](\1)"),
    (rf"\\illustration{_BRACED}{_BRACED}{_BRACED}", r"![\3](\2)"),
    (r"(?m)^[ \t]*\\item\b", "-"),
    (r"\\(?:begin|end)\{(?:itemize|enumerate|center)\}|\\noindent\b", ""),
    (r"\\leq?\b", "≤"),
    (r"\\geq?\b", "≥"),
    (r"\\neq?\b", "≠"),
    (r"\\(?:cdot|times)\b", "×"),
    (r"\\l?dots\b", "…"),
    (r"\\[()]|(?<!\\)\$", ""),
    (r"\\,|~", " "),
    (r"\n{3,}", "\n\n"),
]


def as_markdown(latex: str) -> str:
    """Commands that are not known stay as they are, for the author to see and mend."""
    pieces = re.split(r"(?s)\\begin\{verbatim\}(.*?)\\end\{verbatim\}", latex)
    converted = (f"```{text}```" if n % 2 else _prose(text) for n, text in enumerate(pieces))
    return "".join(converted).strip() + "\n"


def _prose(text: str) -> str:
    text = re.sub(r"(?s)\\begin\{tabular\}\{[^\n]*\}(.*?)\\end\{tabular\}", _table, text)
    for pattern, replacement in _RULES:
        text = re.sub(pattern, replacement, text)
    return text


def _table(found: re.Match[str]) -> str:
    lines = found[1].replace(r"\hline", "").split("\\\\")
    rows = [[" ".join(c.split()) for c in re.split(r"(?<!\\)&", x)] for x in lines if x.strip()]
    rows[1:1] = [["---"] * len(first) for first in rows[:1]]
    return "\n" + "".join(f"| {' | '.join(row)} |\n" for row in rows)
