"""Converting temperatures."""


def to_fahrenheit(celsius):
  """Raise ValueError below absolute zero."""
  raise NotImplementedError
