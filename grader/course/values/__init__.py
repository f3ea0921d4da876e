"""This package holds the small values that every other part of the course passes around."""
