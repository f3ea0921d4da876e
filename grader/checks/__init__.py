"""Running a lab's pytest tests against student code that lies across the trust line."""
