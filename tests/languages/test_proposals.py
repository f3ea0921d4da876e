"""The edits that are proposed for work that does not build."""

import pytest

from grader.engine.pipeline import Grader

TESTS = "def test_it(student):\n  assert student.run('4').stdout.strip() == 'Total: 6'"
PROGRAMS = {
    "python": """import math


def main():
  count = int(input())
  total = 0
  for number in range(count):
    total += math.floor(number)
  print("Total:", total)


main()
""",
    "c": """#include <stdio.h>

int main(void) {
  int count, total = 0;
  fscanf(stdin, "%d", &count);
  for (int i = 0; i < count; i++) {
    total += i;
  }
  printf("Total: %d", total);
}
""",
    "cpp": """#include <iostream>
using namespace std;

int main() {
  int count = 0;
  cin >> count;
  cout << "Total: " << count * (count - 1) / 2 << endl;
}
""",
    "java": """import java.util.Scanner;

public class Lab {
  public static void main(String[] args) {
    int count = new Scanner(System.in).nextInt();
    System.out.println("Total: " + count * (count - 1) / 2);
  }
}
""",
}


@pytest.fixture(scope="module")
def proposer(shared_grader):
    return Grader(runner=shared_grader.runner, proposes=True)


def proposal_for(proposer, lab, code):
    outcome = proposer.grade(lab, {next(iter(lab.languages.values())).file: code.encode()})
    assert (outcome.error, outcome.warnings) == ("", ())
    return outcome.proposal


@pytest.mark.parametrize(
    ("language", "slips"),
    [
        ("python", {"(count):": "(count)"}),
        ("python", {"input())": "input()"}),
        ("python", {'"Total:"': '"Total:'}),
        ("python", {"  total = 0": "   total = 0"}),
        ("python", {"import math\n\n\n": ""}),
        ("python", {"main():": "main()", "for n": "For n", "range(count)": "range(cuont)"}),
        ("python", {"math.floor": "math.flor"}),
        ("c", {"total = 0;": "total = 0"}),
        ("c", {"  }\n": ""}),
        ("c", {"printf": "pritnf"}),
        ("c", {"#include <stdio.h>\n\n": ""}),
        ("cpp", {"using namespace std;\n": ""}),
        ("cpp", {'"Total: "': "“Total: ”"}),
        ("java", {"import java.util.Scanner;\n\n": ""}),
        ("java", {"  }\n": ""}),
        ("java", {"nextInt()": "nextint()", "/ 2);": "/ 2)"}),
    ],
)
def test_the_proposal_restores_the_program(make_lab, proposer, language, slips):
    code = PROGRAMS[language]
    for old, new in slips.items():
        code = code.replace(old, new)
    proposal = proposal_for(proposer, make_lab(language, TESTS), code)
    assert proposal.changes[0].after == PROGRAMS[language]
    assert len(proposal.edits) == len(slips)
    assert [each.verdict for each in proposal.outcome.checks] == ["passed", "passed"]


@pytest.mark.parametrize(
    "code",
    [
        "total = 2 * (4 - 1 + 5\nprint('Total:', total)\n",  # several places fit
        "if 4 = 4:\n  print('Total: 6')\n",  # an operator is logic
        "if 1\n  if 2\n    if 3\n      if 4\n        print('Total: 6')\n",  # four edits
        "temp_f = 6\nprint('Total:', temp_c)\n",  # another variable
        "print('Total: 7')\n",  # it builds
    ],
)
def test_nothing_is_proposed(make_lab, proposer, code):
    assert proposal_for(proposer, make_lab("python", TESTS), code) is None


def test_a_condition_after_else_is_not_made_a_statement(make_lab, proposer):
    code = "int main(int a) {\n  if (a) a++;\n  else (a < 1) {\n    a--;\n  }\n}\n"
    assert proposal_for(proposer, make_lab("c", TESTS), code) is None


def test_a_proposal_is_not_chosen_by_its_score(make_lab, proposer):
    code = "cost1, costs = 6, 7\nprint('Total:', cost)\n"
    proposal = proposal_for(proposer, make_lab("python", TESTS), code)
    assert proposal.edits == ("Write `costs` for `cost`",)
    assert proposal.outcome.checks[1].verdict == "failed"
