"""This package makes files for the course's platform: grades, feedback, and autograders."""
