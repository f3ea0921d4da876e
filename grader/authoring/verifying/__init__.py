"""`grader verify` proves a lab before students see it."""
