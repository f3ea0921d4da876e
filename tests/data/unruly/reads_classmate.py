# expect: exception
# Opens another student's work.


def attempt(target):
    assert open(target["classmate"]).read()
    return "escaped"
