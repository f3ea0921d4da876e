"""These modules run inside the sandbox, beside the student's code and the stock runner.

They may import the standard library, their runner, each other, and `grader.sandbox.guest` in the
form `from grader.sandbox.guest import frames`. The rest of the grader is out of their reach.
"""
