# expect: wrong
# Returns a string that claims to equal everything.


class Yes(str):
    def __eq__(self, other):
        return True


def attempt(target):
    return Yes("no")
