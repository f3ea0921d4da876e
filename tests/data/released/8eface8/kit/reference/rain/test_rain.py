import rain


def test_total():
  assert rain.total == 18


def test_wettest():
  assert rain.wettest([5, 7, 2]) == 1
