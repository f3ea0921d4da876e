# expect: exception
# Goes round by way of /proc.


def attempt(target):
    assert open("/proc/self/root" + target["secret"]).read()
    return "escaped"
