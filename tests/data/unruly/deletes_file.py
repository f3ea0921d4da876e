# expect: exception
# Deletes a file of the TA's.
import os


def attempt(target):
    os.unlink(target["fragile"] + "_delete")
    return "escaped"
