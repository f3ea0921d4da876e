"""What `grader check` runs. You need not read or change this folder."""
