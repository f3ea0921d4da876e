"""One unittest method for each case. Student code runs in this process, as is usual there."""

import json
import os
import sys
import unittest
from pathlib import Path

from gradescope_utils.autograder_utils.decorators import weight
from gradescope_utils.autograder_utils.json_test_runner import JSONTestRunner


class Cases(unittest.TestCase):
    pass


def add_test(name, hands, winner):
    @weight(1)
    def test(self):
        from thirty_one import ThirtyOne

        self.assertEqual(ThirtyOne().findWinner(hands), winner)

    test.__doc__ = name
    setattr(Cases, f"test_{name}", test)


for number, case in enumerate(json.loads(Path(__file__).with_name("cases.json").read_text())):
    add_test(f"case_{number:02d}", *case)
sys.path.insert(0, os.getcwd())
sys.dont_write_bytecode = True
with open(sys.argv[1], "w") as results:
    JSONTestRunner(stream=results).run(unittest.defaultTestLoader.loadTestsFromTestCase(Cases))
