"""This package reads Moodle's downloads and grading worksheets, and writes its uploads."""

from grader.course.exports.grades import Format
from grader.course.intake.platforms import Platform, named
from grader.course.platforms.moodle import download, upload, words, worksheet

PLATFORM = Platform(
    "moodle",
    named(download.ENTRY_NAME),
    download.read_download,
    worksheet.read_sheet,
    words.headings,
)
FORMATS = {
    "moodle": Format(
        upload.gradebook,
        "In Moodle: the assignment's Submissions page, Upload grading worksheet. If grades or "
        "feedback files have changed there since the worksheet was downloaded, tick “Allow "
        "updating records that have been modified more recently”, or the grades are skipped.",
    ),
    "moodle-feedback": Format(
        upload.feedback,
        "In Moodle: the assignment's Submissions page, Upload multiple feedback files in a zip. "
        "Feedback files must be switched on in the assignment's settings. Upload the grades "
        "first: after the feedback, Moodle takes the worksheet for out of date and skips it.",
    ),
}
