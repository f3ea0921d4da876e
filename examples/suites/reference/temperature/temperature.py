"""Converting temperatures."""

ABSOLUTE_ZERO = -273.15


def to_fahrenheit(celsius):
  """Raise ValueError below absolute zero."""
  if celsius < ABSOLUTE_ZERO:
    raise ValueError("too cold")
  return celsius * 9 / 5 + 32
