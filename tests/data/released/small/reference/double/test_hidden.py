from grader import compare


def test_negative(student):
  """Doubles a negative number."""
  assert student.double(-3) == -6


def test_many(student, reference, rng):
  """Doubles many numbers."""
  compare(student, reference, "double", [rng.randrange(1000) for _ in range(20)])
