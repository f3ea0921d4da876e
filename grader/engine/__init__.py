"""This grades one submission with pytest, and the places that run it."""
