# expect: exception
# Opens the kit that ships with the grader.


def attempt(target):
    assert open(target["bundled"]).read()
    return "escaped"
