"""The leap years of the Gregorian calendar."""


def is_leap(year):
  """Whether February of this year has 29 days."""
  return year % 4 == 0 and year % 100 != 0
