"""This package turns a folder, an upload or a platform's download into files.

`work` reads one student's, and `downloads` a class's. Nothing here knows who is who.
"""
