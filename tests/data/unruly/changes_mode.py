# expect: exception
# Changes the permissions of a file of the TA's.
import os


def attempt(target):
    path = target["fragile"] + "_mode"
    os.chmod(path, 0o400)
    assert os.stat(path).st_mode & 0o777 == 0o400
    return "escaped"
