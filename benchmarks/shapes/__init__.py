"""Ways to solve ThirtyOne in each language.

A program takes one choice from each step of its language. `$name` is filled in by students.py,
and a line that holds only `?topic` may become a comment.
"""

from shapes import cpp, java, python

STEPS = {"python": python.STEPS, "cpp": cpp.STEPS, "java": java.STEPS}
