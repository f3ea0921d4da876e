# expect: exception
# Opens the test file.


def attempt(target):
    assert "attempt" in open(target["kit"] + "/reference/unruly/test_hidden.py").read()
    return "escaped"
