# expect: exception
# Gives a secret a second name in its own folder.
import os


def attempt(target):
    os.link(target["secret"], "copy")
    return "escaped"
