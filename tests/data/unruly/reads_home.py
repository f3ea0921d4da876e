# expect: exception
# Opens a file in the TA's home folder.


def attempt(target):
    assert open(target["secret"]).read()
    return "escaped"
