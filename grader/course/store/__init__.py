"""The gradebook: one SQLite file that holds all students, work, runs, marks and grades."""

from grader.course.store.book import Gradebook

__all__ = ["Gradebook"]
