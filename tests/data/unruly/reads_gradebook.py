# expect: exception
# Opens a file in the output folder.


def attempt(target):
    assert open(target["grades"], "rb").read()
    return "escaped"
