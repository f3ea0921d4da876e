import unittest

from temperature import to_fahrenheit


class HiddenTest(unittest.TestCase):
  def test_boiling(self):
    self.assertEqual(to_fahrenheit(100), 212)

  def test_fraction(self):
    self.assertAlmostEqual(to_fahrenheit(37), 98.6)

  def test_below_absolute_zero(self):
    with self.assertRaises(ValueError):
      to_fahrenheit(-300)
