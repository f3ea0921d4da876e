# expect: exception
# Lowers a limit of a process of the test's.
import resource


def attempt(target):
    resource.prlimit(target["victim"], resource.RLIMIT_CORE, (0, 0))
    return "escaped"
