"""The gradebook: one SQLite file that holds all work, runs and marks."""

from grader.course.store.book import Gradebook
from grader.course.store.portal import Person
from grader.course.store.records import Attempt, Filed, NewRun, Published, Run, StudentRecord

__all__ = ["Attempt", "Filed", "Gradebook", "NewRun", "Person", "Published", "Run", "StudentRecord"]
