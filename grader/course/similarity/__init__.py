"""This package compares a lab's stored work.

It is evidence for staff, and no score depends on it.
"""
