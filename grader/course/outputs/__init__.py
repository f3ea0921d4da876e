"""The output files, and what staff are told of a class. All is drawn from the stored grades."""
