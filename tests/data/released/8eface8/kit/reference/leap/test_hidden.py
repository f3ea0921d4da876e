import pytest

from leap import is_leap


@pytest.mark.parametrize("year", [1900, 2100])
def test_centuries(year):
  assert not is_leap(year)


def test_every_fourth_century():
  assert is_leap(2000)
