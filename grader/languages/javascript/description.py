"""This describes JavaScript. It has suites only, and no style rules."""

from grader.languages.description import Language

LANGUAGE = Language(
    "javascript",
    "JavaScript",
    __package__,
    endings=(".js", ".mjs", ".cjs"),
    highlighter="javascript",
    compiler="node",
    suites=f"{__package__}.suites:SUITES",
    importer=f"{__package__}.importing:IMPORTER",
)
