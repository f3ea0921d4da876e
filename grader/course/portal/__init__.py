"""A running portal, apart from its pages: links, uploads, long jobs and working together."""
