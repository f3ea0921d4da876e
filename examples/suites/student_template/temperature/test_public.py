import unittest

from temperature import to_fahrenheit


class PublicTest(unittest.TestCase):
  def test_freezing(self):
    self.assertEqual(to_fahrenheit(0), 32)
