"""Files for the course's platform: grades, feedback, and autograders."""
