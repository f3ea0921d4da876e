"""A kit: rubric.yaml, reference/ and student_template/."""
