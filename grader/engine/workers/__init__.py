"""These are the places that run the grading function: this machine's cores, or a cluster."""
