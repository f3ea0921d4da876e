def is_leap(year):
  """Whether the year has 366 days."""
  raise NotImplementedError
