"""This package draws the output files, the term and what staff are told from the stored grades."""
