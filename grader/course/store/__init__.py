"""This package is the gradebook: one SQLite file of all students, work, runs, marks and grades."""

from grader.course.store.book import Gradebook

__all__ = ["Gradebook"]
