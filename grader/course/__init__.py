"""This package keeps a course: its students and their work, staff's changes, and the outputs."""
