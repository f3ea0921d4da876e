"""The portal's pages and its API for `grader submit`. The rules are in grader.course."""
