"""The five examples of the handout. Run them with `grader check`."""

import pytest

EXAMPLES = [
  (1, ["10 A A", "K 2 3"], 0),
  (2, ["2 3 4", "10 6 8", "A K 3"], 1),
  (3, ["J 5 2", "2 7 5", "10 J 2", "J 6 2", "J Q K"], 4),
  (4, ["Q K K", "10 J Q", "A 8 A", "2 2 2"], 3),
  (5, [
    "Q 6 6", "7 8 3", "3 7 2", "K Q 6", "Q 6 3", "5 3 8", "10 J Q", "4 8 4",
    "Q 2 5", "8 A 8", "9 10 10", "2 K 5", "10 4 5", "Q 4 Q", "3 J 2", "7 4 4",
    "3 9 7", "A 4 4", "Q 7 7", "10 9 A", "J 3 5", "5 8 9", "Q Q 7",
  ], 6),
]


@pytest.mark.check(
  criterion="works",
  hint="Work out each hand's value on paper, then print the values that "
       "your code finds.",
)
@pytest.mark.parametrize("number, hands, winner", EXAMPLES)
def test_example(student, number, hands, winner):
  """Example {number} of the handout."""
  assert student.ThirtyOne().findWinner(hands) == winner
