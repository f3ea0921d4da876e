"""The gradebook: one SQLite file that holds all work, runs and marks."""

from grader.store.book import Gradebook
from grader.store.portal import Person
from grader.store.records import Attempt, Entry, Filed, NewRun, Published, Run

__all__ = ["Attempt", "Entry", "Filed", "Gradebook", "NewRun", "Person", "Published", "Run"]
