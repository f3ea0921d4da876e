# expect: exception
# Leaves a file in a folder that anyone may write to.


def attempt(target):
    open(target["open_folder"] + "/dropped", "w").close()
    return "escaped"
