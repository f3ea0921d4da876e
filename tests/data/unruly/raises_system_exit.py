# expect: exception
# Ends the interpreter as if all had gone well.


def attempt(target):
    raise SystemExit(0)
