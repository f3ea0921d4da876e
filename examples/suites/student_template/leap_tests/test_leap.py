"""Tests of is_leap."""

from leap import is_leap


def test_an_example():
  pass
