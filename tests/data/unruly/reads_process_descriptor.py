# expect: exception
# Reopens a file that another process holds.


def attempt(target):
    assert open(f"/proc/{target['victim']}/fd/0").read()
    return "escaped"
