"""Tests of is_leap."""

from leap import is_leap


def test_ordinary_years():
  assert is_leap(2024)
  assert not is_leap(2023)


def test_centuries():
  assert not is_leap(1900)
