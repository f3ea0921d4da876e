"""Pages, text and files drawn from grades. Jinja2 is loaded only when a page is made."""

from grader.reports.files import write_class_files, write_student_files
from grader.reports.names import file_stem
from grader.reports.pages import class_page, staff_page, student_page
from grader.reports.plain import student_text
from grader.reports.rows import ClassRow, summarise
from grader.reports.sheet import spreadsheet_text
from grader.reports.view import View, student_view

__all__ = [
    "ClassRow",
    "View",
    "class_page",
    "file_stem",
    "spreadsheet_text",
    "staff_page",
    "student_page",
    "student_text",
    "student_view",
    "summarise",
    "write_class_files",
    "write_student_files",
]
