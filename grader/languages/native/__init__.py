"""This is what C and C++ share."""
