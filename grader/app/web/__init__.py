"""This package serves the portal's pages and its API for `grader submit`.

The rules are in grader.course.
"""
