import unittest

from gradescope_utils.autograder_utils.decorators import visibility, weight

from bank import deposit


class DepositTest(unittest.TestCase):
  @weight(7)
  @visibility("visible")
  def test_adds(self):
    """A deposit adds to the balance."""
    self.assertEqual(deposit(100, 50), 150)

  @weight(3)
  def test_negative(self):
    """A deposit must be positive."""
    with self.assertRaises(ValueError):
      deposit(0, -5)
