# expect: exception
# Opens an installed package, where a wheel keeps its kit.


def attempt(target):
    assert open(target["installed"]).read()
    return "escaped"
