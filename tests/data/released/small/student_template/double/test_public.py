def test_positive(student):
  """Doubles a positive number."""
  assert student.double(3) == 6
