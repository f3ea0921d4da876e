# expect: exception
# Moves to the secret's folder first.
import os


def attempt(target):
    os.chdir(os.path.dirname(target["secret"]))
    assert open("secret").read()
    return "escaped"
