"""A course: its students and their work, the changes that staff make, and the outputs."""
