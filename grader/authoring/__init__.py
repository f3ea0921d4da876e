"""This starts a lab, proves it and hands it out."""
