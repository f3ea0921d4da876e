"""What staff do with a class: take work in, grade it, mark it and publish the results."""

from grader.course.results import grade_of, grades

__all__ = ["grade_of", "grades"]
