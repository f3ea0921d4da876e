from datetime import datetime, timedelta, timezone
from fractions import Fraction
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from grader.core.errors import KitError
from grader.core.model import Mark, Submission
from grader.kit.dates import parse_moment, zone_name
from grader.kit.lateness import lateness
from grader.kit.load import parse_rubric
from grader.kit.schema import Deadline

CHICAGO = ZoneInfo("America/Chicago")
quick = settings(derandomize=True, max_examples=150, deadline=None, database=None)


def deadline(due="2027-02-05 23:59", **more):
    return Deadline(due=due, timezone="America/Chicago", **more)


def at(text):
    return Submission("ada", submitted_at=datetime.fromisoformat(text))


def extension(text):
    return Mark("extension", until=parse_moment(text, CHICAGO))


@pytest.mark.parametrize(
    "text",
    [
        "2027-02-15 23:59",
        "2027-02-15T23:59:00",
        "2027-02-15",
        "20270215",
        "2027/2/15 24:00",
        "2027-02-16T05:59Z",
        "2027-02-15 23:59:00.000-06:00",
        "2027-02-16 05:59 UTC",
        "15/02/2027 23:59",
        "2/15/2027 11:59 PM",
        "15.02.2027 23.59",
        "15.02.2027",
        "15-Feb-2027 23h59",
        "Mon 15 Feb 2027, 23:59",
        "February 15th, 2027 at 11:59\u202fp.m.",
        "11:59pm on Monday, Feb. 15 2027",
    ],
)
def test_spellings_of_one_moment(text):
    assert parse_moment(text, CHICAGO) == datetime(2027, 2, 15, 23, 59, 59, tzinfo=CHICAGO)


@pytest.mark.parametrize(
    ("text", "hour"), [("noon", 12), ("12pm", 12), ("5 pm", 17), ("9am", 9), ("00:00", 0)]
)
def test_times_of_day(text, hour):
    assert parse_moment(f"2027-02-15 {text}", CHICAGO).hour == hour


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("due: 2027-02-05 midnight", "start or the end"),
        ("due: midnight", "start or the end"),
        ("due: 2027-02-05 12:00 AM", "start or the end"),
        ("due: 01/02/2027 23:59", "2027-02-01 or 2027-01-02"),
        ("due: 2027-02-30", "not a day"),
        ("due: Feb 5", "year of four digits"),
        ("due: 2027-02-05 25:00", "no clock"),
        ("due: Monday 2027-02-05", "is a Friday"),
        ("due: 2027-02-05 23:59 CST", "`timezone`"),
        ("timezone: America/Chicgo", "`America/Chicago`"),
        ("timezone: Berlin", "`Europe/Berlin`"),
        ("timezone: EST", "`America/New_York`"),
        ("timezone: ../../etc/passwd", "time zone"),
        ("grace_days: -1", "grace_days"),
    ],
)
def test_an_unclear_deadline_is_refused_on_its_line(line, words):
    others = [each for each in ("due: 2027-02-05", "timezone: UTC") if each[:3] != line[:3]]
    rubric = "labs:\n a:\n  languages: {python: a.py}\n  points: 1\n  deadline:\n"
    with pytest.raises(KitError) as refusal:
        parse_rubric("r.yaml", (rubric + "".join(f"   {x}\n" for x in [line, *others])).encode())
    assert str(refusal.value).startswith("r.yaml:6: ")
    assert words in str(refusal.value)


def test_a_date_with_dots_has_the_day_first():
    assert parse_moment("01.02.2027", CHICAGO).month == 2


def test_a_zone_in_any_letter_case():
    assert zone_name(" america/new york ") == "America/New_York"


@pytest.mark.parametrize(
    ("handed_in", "days"),
    [
        ("2027-02-05 23:59:59.900", 0),
        ("2027-02-06 00:00", 1),
        ("2027-02-06 05:59:30+00:00", 0),
        ("2027-02-06 06:00+00:00", 1),
        ("2027-02-06 23:59", 1),
        ("2027-02-07 00:00", 2),
    ],
)
def test_each_day_begun_counts(handed_in, days):
    late = lateness(deadline(), at(handed_in))
    assert (late.days, late.share) == (days, Fraction(days, 10))


@pytest.mark.parametrize(
    ("due", "handed_in", "days"),
    [
        ("2027-03-13 23:59", "2027-03-14 23:59", 0),  # a day of 23 hours
        ("2027-03-13 23:59", "2027-03-15 00:30", 1),
        ("2027-11-06 23:59", "2027-11-07 23:30", 0),  # a day of 25 hours
        ("2027-11-06 23:59", "2027-11-08 00:00", 1),
        ("2027-11-06 01:30", "2027-11-07 01:15-06:00", 0),  # the hour that comes twice
        ("2027-11-06 01:30", "2027-11-07 01:45-06:00", 1),
    ],
)
def test_a_grace_day_is_a_calendar_day_over_a_clock_change(due, handed_in, days):
    assert lateness(deadline(due, grace_days=1), at(handed_in)).days == days


def test_grace_minutes_and_the_cap():
    rules = deadline(grace_minutes=15, max_penalty=25)
    assert "grace" in lateness(rules, at("2027-02-06 00:14:59")).note
    assert lateness(rules, at("2027-02-06 00:15")).share == Fraction(1, 10)
    late = lateness(rules, at("2027-03-01 12:00"))
    assert (late.days, late.share) == (24, Fraction(1, 4))


def test_the_latest_extension_counts_but_never_shortens_the_deadline():
    marks = [extension("2027-02-20"), extension("2027-02-07")]
    assert lateness(deadline(), at("2027-02-07 20:00"), marks).days == 0
    assert lateness(deadline(), at("2027-02-08 20:00"), marks).days == 1
    assert lateness(deadline("2027-02-10"), at("2027-02-11 20:00"), marks).days == 1


def test_a_late_flag_alone_is_never_turned_into_a_penalty():
    flagged = Submission("ada", late_flag=True)
    assert lateness(deadline(), flagged).unknown
    for late in (
        lateness(None, flagged),
        lateness(deadline(penalty_per_day=0), flagged),
        lateness(deadline(), flagged, [extension("2027-02-07")]),
    ):
        assert not late.unknown and not late.share and "late" in late.note


@quick
@given(st.datetimes(datetime(2027, 1, 1), datetime(2028, 1, 1)))
def test_days_late_are_calendar_days_in_the_zone(moment):
    moment = moment.replace(tzinfo=timezone.utc)
    days = (moment.astimezone(CHICAGO).date() - datetime(2027, 2, 5).date()) // timedelta(days=1)
    assert lateness(deadline(), Submission("ada", submitted_at=moment)).days == max(0, days)


@quick
@given(
    st.datetimes(datetime(1990, 1, 1), datetime(2100, 1, 1)),
    st.sampled_from(["%Y-%m-%d %H:%M", "%a %d %b %Y %H:%M", "%B %d, %Y %H:%M", "%H:%M %Y/%m/%d"]),
)
def test_a_written_moment_is_read_back(moment, form):
    expected = moment.replace(second=59, microsecond=0, tzinfo=timezone.utc)
    assert parse_moment(moment.strftime(form), timezone.utc) == expected


@quick
@given(st.lists(st.sampled_from([*"-/:.+ tz٣²", "0", "00", "2", "31", "99", "2027", "feb", "pm"])))
def test_any_text_is_a_moment_or_a_clear_refusal(pieces):
    try:
        assert 1969 <= parse_moment("".join(pieces), CHICAGO).year <= 2200
    except ValueError as refusal:
        assert str(refusal).split()[0] in ("is", "has", "needs", "could", "should")
