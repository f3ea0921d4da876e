import pytest

from grader.analysis.mutants import mutants_of
from grader.core.model import Source
from grader.languages import all_languages

BODY = """{
  // a < 3 in a comment
  if (a < 3 && !done) { return 1; }
  total += 2.5;
  say("a < 3");
  return total;
}"""
PYTHON = '''def f(a):
  """a < 3 in a docstring"""
  if a < 3 and not done: return 1
  total += 2.5
  say("a < 3")
  return total
'''


@pytest.mark.parametrize(
    ("language", "text"),
    [
        ("python", PYTHON),
        ("c", f"int f(int a) {BODY}"),
        ("cpp", f"int f(std::vector<int> a) {BODY}"),
        ("java", f"class A {{ int f(List<Integer> a) {BODY} }}"),
    ],
)
def test_the_same_faults_are_made_in_every_language(language, text):
    mutants = mutants_of(all_languages()[language].syntax, Source("f", text))
    changed = "\n".join(each.after for each in mutants)
    for fault in ("a <= 3", "a > 3", "a < 2", "a < 4", "return 0", "total -= 2.5", "+= 3.5"):
        assert fault in changed
    assert [each.line for each in mutants] == [3] * 9 + [4] * 4 + [5]
    assert len({each.text for each in mutants} - {text}) == len(mutants)


def test_identical_lines_are_told_apart():
    mutants = mutants_of(all_languages()["python"].syntax, Source("f", "step()\nstep()\n"))
    assert [(each.nth, each.text) for each in mutants] == [
        (1, "pass\nstep()\n"),
        (2, "step()\npass\n"),
    ]
