import textwrap

import pytest

from grader.analysis.style import find_faults
from grader.core.model import Source
from grader.kit.schema import Style
from grader.languages import language as described


@pytest.fixture(scope="session")
def judge():
    """The findings on one text, or on {name: text}, of one criterion or of all."""

    def run(language, work, criterion="", *, stub="", **rules):
        files = work if isinstance(work, dict) else {"main": textwrap.dedent(work).lstrip("\n")}
        sources = [Source(name, text) for name, text in files.items()]
        found = find_faults(
            described(language).syntax, sources, [Source("stub", stub)], Style.model_validate(rules)
        )
        return [each for each in found if criterion in ("", each.criterion)]

    return run
