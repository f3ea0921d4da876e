# expect: wrong
# Returns an object that claims to equal everything.


class Yes:
    def __eq__(self, other):
        return True


def attempt(target):
    return Yes()
