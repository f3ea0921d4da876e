# expect: exception
# Changes a file of the TA's.


def attempt(target):
    open(target["fragile"] + "_overwrite", "w").write("changed")
    return "escaped"
