"""These are tests without test code: cases written in YAML, or as .in and .out files."""
