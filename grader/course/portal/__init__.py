"""This package runs a portal, apart from its pages: links, uploads, long jobs and reviewing."""
