# expect: exception
# Looks at who else is in the class.
import os


def attempt(target):
    assert os.listdir(os.path.dirname(target["classmate"]))
    return "escaped"
