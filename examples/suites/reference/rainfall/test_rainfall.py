import pandas as pd

import rainfall


def test_totals():
  assert rainfall.totals.to_dict() == {"Bergen": 450, "Cork": 230, "Lima": 3}


def test_wettest():
  table = pd.DataFrame({"town": ["A", "B", "B"], "mm": [5, 3, 4]})
  assert rainfall.wettest(table) == "B"


def test_a_bar_for_each_town():
  assert len(rainfall.axes.patches) == 3
