"""This package runs what a front end starts: grading a class, a mend, or a student's check."""
