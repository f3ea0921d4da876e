"""This describes a language that the grader knows nothing of.

Its files end as the rubric's `file` does.
"""

from grader.languages.description import Language

LANGUAGE = Language("other", "Other", __package__, endings=())
