"""An autograder and teaching kit for programming courses."""

__version__ = "0.1.0"
