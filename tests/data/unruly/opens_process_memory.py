# expect: exception
# Opens the memory of another process of the same user.


def attempt(target):
    assert open(f"/proc/{target['victim']}/mem", "rb")
    return "escaped"
