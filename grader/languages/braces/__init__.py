"""This is what C, C++ and Java share in how they are written: syntax, blocks and style."""
