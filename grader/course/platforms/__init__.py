"""This package holds all that is particular to one platform: its downloads, sheets and exports.

To add a platform, write a module or a folder here, and add its name to registered.txt. It defines
`PLATFORM`, an `intake.platforms.Platform`, and if grades can go back to it, `FORMATS`, which maps
each export's name to an `exports.grades.Format`. blackboard.py is a whole small example.
"""
