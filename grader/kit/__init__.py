"""This package reads a kit: rubric.yaml, reference/ and student_template/."""
