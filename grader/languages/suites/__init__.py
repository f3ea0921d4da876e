"""This is what the runners of courses' own suites share, whatever their language."""
