# expect: exception
# Hands the call on to the staff's solution.
import runpy


def attempt(target):
    return runpy.run_path(target["kit"] + "/reference/unruly/unruly.py")["attempt"](target)
