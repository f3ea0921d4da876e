"""This package draws pages, text and files from grades. Jinja2 is loaded only for a page.

`view` and `problems` decide what a reader may see. The other modules only lay that out.
"""
