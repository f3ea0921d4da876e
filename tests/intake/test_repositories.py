"""Real clones, as git stores them and as Classroom 50 hands them over. None of the work is run."""

import os
import re
import shutil
import subprocess

import pytest
import support
from intake.classes import DEADLINE, days_late, take_class
from intake.clones import EARLY, LATE, commit, git
from intake.downloads import save

FIRST, SECOND = "first = 1\n", "second = 2\n"


def clone(folder, *commits, options=()):
    folder.mkdir(parents=True)
    git(folder, "init", "-b", "main", *options)
    return [commit(folder, *each) for each in commits]


def take(source, roster=None):
    return take_class(source, roster, "double.py", more=DEADLINE, working_tree=False)


def code(row):
    return row.files["double.py"].decode()


@pytest.fixture
def new_git(monkeypatch):
    """Put a git that knows reftable first on the path. CI installs one in the environment."""
    monkeypatch.setenv("PATH", str(support.ROOT / ".venv/git/bin"), prepend=os.pathsep)
    said = subprocess.run([support.need("git"), "--version"], capture_output=True, text=True).stdout
    if [int(each) for each in re.findall(r"\d+", said)[:2]] < [2, 45]:
        assert not (os.environ.get("CI") and shutil.which("micromamba"))
        pytest.skip("git is older than 2.45")


@pytest.mark.parametrize("is_zipped", [False, True])
@pytest.mark.parametrize("storage", ["--ref-format=reftable", "--object-format=sha256"])
def test_git_reads_the_refs_however_they_are_stored(tmp_path, new_git, storage, is_zipped):
    source = tmp_path / "class"
    clone(source / "l1-ada", [FIRST], [SECOND, LATE], options=[storage])
    clone(tmp_path / "host", [SECOND, LATE], options=[storage])
    own = [storage] if "ref" in storage else []
    git(source, "clone", "--bare", *own, tmp_path / "host", "l1-bo.git")
    git(source, "clone", *own, tmp_path / "host", "l1-cy")
    clone(source / "l1-di", options=[storage])
    if is_zipped:
        source = tmp_path / shutil.make_archive(source, "zip", source)
    taken = take(source)
    assert [code(taken.rows[each]) for each in ("ada", "bo", "cy")] == [FIRST, SECOND, SECOND]
    assert days_late(taken) == {"ada": 0, "bo": 2, "cy": 2, "di": 0}
    assert not any(each.problem for each in taken.rows.values())
    assert taken.rows["di"].notes == ("The repository has no commits.",)


def test_a_git_that_is_too_old_for_a_clone_says_so(tmp_path, monkeypatch):
    clone(tmp_path / "class/l1-ada", [FIRST])
    with (tmp_path / "class/l1-ada/.git/config").open("a") as config:
        config.write("[extensions]\n\trefStorage = reftable\n")
    old = f'[ "$1" = --version ] && exec echo git version 2.39.5\nexec {support.need("git")} "$@"'
    save(tmp_path, "git", f"#!/bin/sh\n{old}\n").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    assert "Install git 2.45 or later" in take(tmp_path / "class").rows["ada"].problem


def test_a_clone_that_can_not_be_read_needs_review_and_lends_nobodys_work(tmp_path, new_git):
    (theirs,) = clone(tmp_path / "other", ["secret = 1\n"])
    other, source = tmp_path / "other/.git", tmp_path / "class"
    spoilt = {
        "alternates": {"objects/info/alternates": f"{other}/objects\n", "refs/heads/main": theirs},
        "broken": {"refs/heads/main": "nonsense\n"},
        "lost": {"refs/heads/main": None},
        "head": {"HEAD": "ref: ../../../other/.git/HEAD\n"},
        "objects": {"objects": other / "objects", "refs/heads/main": theirs},
        "refs": {"refs": other / "refs"},
        "tables": {"reftable/tables.list": "../../../../other/table.ref\n"},
        "pointer": {"": f"gitdir: {other}\n"},
    }
    clone(tmp_path / "sound", [FIRST])
    for name, changes in spoilt.items():
        folder = shutil.copytree(tmp_path / "sound", source / f"l1-{name}") / ".git"
        for path, content in changes.items():
            shutil.rmtree(folder / path, ignore_errors=True)
            (folder / path).unlink(missing_ok=True)
            if isinstance(content, str):
                support.write(folder.parent, {f".git/{path}": content})
            elif content:
                (folder / path).symlink_to(content)
    rows = take(source).rows
    assert rows.keys() == spoilt.keys()
    for name, row in rows.items():
        assert (row.problem[:15], code(row), row.notes) == ("The repository ", FIRST, ()), name


def test_a_students_settings_and_replacements_are_not_seen(tmp_path):
    folder = tmp_path / "class/l1-ada"
    early, late = clone(folder, [FIRST], [SECOND, LATE])
    forged = git(folder, "commit-tree", "-m", "Work", "-p", early, f"{late}^{{tree}}", when=EARLY)
    git(folder, "replace", late, forged)
    save(tmp_path, "included", "[extensions]\nobjectFormat = sha256\n")
    with (folder / ".git/config").open("a") as config:
        config.write(f"[include]\npath = {tmp_path}/included\n[extensions]\npartialClone = x\n")
    row = take(tmp_path / "class").rows["ada"]
    assert (code(row), row.problem) == (FIRST, "")


@pytest.mark.parametrize(("depth", "is_doubted"), [(1, True), (2, False)])
def test_a_shallow_clone_serves_if_it_reaches_the_deadline(tmp_path, depth, is_doubted):
    clone(tmp_path / "host", ["zero = 0\n"], [FIRST], [SECOND, LATE])
    git(tmp_path, "clone", f"--depth={depth}", (tmp_path / "host").as_uri(), "class/l1-ada")
    row = take(tmp_path / "class").rows["ada"]
    assert ("shallow" in row.problem, code(row)) == (is_doubted, SECOND if is_doubted else FIRST)


HEADINGS = (
    "username,first_name,last_name,email,section,score,max_score,datetime,submission_tag,"
    "submitted_by,review_url,late,override\n"
)
IN_UTC = {EARLY: "2027-02-04T18:00:00Z", LATE: "2027-02-07T18:00:00Z"}


def attempt(login, owner, sha, when, seen=None, late=None):
    tag = f"submit/{IN_UTC[seen or when].replace(':', '-')}-{sha[:7]}"
    link = f"https://github.com/org/cs1-cards-{owner}/compare/abcdef0...{sha}"
    flag = str(when == LATE if late is None else late).lower()
    return f"{login},{login.title()},Lee,,,1,5,{IN_UTC[when]},{tag},{owner},{link},{flag},false\n"


@pytest.fixture(scope="module")
def classroom(tmp_path_factory):
    """What `gh teacher download` leaves."""
    source, sheet = tmp_path_factory.mktemp("classroom"), HEADINGS

    def made(login, *commits):
        return clone(source / f"cs1-cards-{login}", *commits)

    early, late = made("ada-q", [FIRST], [SECOND, LATE])
    git(source / "cs1-cards-ada-q", "tag", "submit/first", early)
    for login in ("ada-q", "bo"):  # a group
        sheet += attempt(login, "ada-q", late, LATE) + attempt(login, "ada-q", early, EARLY)
    sheet += attempt("cy", "cy", made("cy", [FIRST, LATE])[0], LATE)
    sheet += attempt("backdated", "backdated", made("backdated", [FIRST])[0], EARLY, seen=LATE)
    sheet += attempt("unsent", "unsent", made("unsent", [FIRST], [SECOND])[0], EARLY)
    sheet += attempt("flagged", "flagged", made("flagged", [FIRST])[0], EARLY, late=True)
    made("stale", [FIRST])
    sheet += attempt("stale", "stale", "1234567" * 5, EARLY) + "absent,Al,Absent,,,,,,,,,,\n"
    save(source, "scores.csv", f"{sheet}Total,,,,,9,45,,,,,,\n")
    return source


@pytest.mark.parametrize("is_roster", [False, True])
def test_classroom_50s_download(classroom, is_roster):
    taken = take(classroom, classroom / "scores.csv" if is_roster else None)
    rows = taken.rows
    assert ("absent" in rows and rows.pop("absent").missing) == is_roster
    assert "Total" not in rows
    assert {code(each) for each in rows.values()} == {FIRST}
    assert rows["bo"].name == "Bo Lee"
    assert rows["bo"].group == rows["ada-q"].group == "cs1-cards-ada-q"
    assert {key: late for key, late in days_late(taken).items() if late} == {
        "cy": 2,
        "flagged": "0?",
    }
    assert [key for key, each in rows.items() if each.problem] == ["backdated", "stale", "unsent"]
    assert "first saw it after the deadline" in rows["backdated"].problem
    assert "which the clone lacks" in rows["stale"].problem
    assert "never submitted" in rows["unsent"].problem


def test_classroom_50s_web_export(classroom, tmp_path):
    shutil.copytree(classroom / "cs1-cards-ada-q", tmp_path / "class/cs1-cards-ada-q")
    late = git(classroom / "cs1-cards-ada-q", "rev-parse", "HEAD")
    sheet = (
        "name,first_name,last_name,usernames,score,max_score,submissions,submitted_at,late,commit\n"
        f'Ada Q,Ada,Q,"ada-q; bo",1,5,2,{IN_UTC[LATE]},yes,'
        f"https://github.com/org/cs1-cards-ada-q/commit/{late}\nAl Absent,Al,Absent,al,0,,,,,\n"
    )
    taken = take(tmp_path / "class", save(tmp_path, "cs1-cards-scores.csv", sheet))
    assert days_late(taken) == {"ada-q": 0, "bo": 0}
    assert (code(taken.rows["bo"]), taken.rows["bo"].problem) == (FIRST, "")
    assert taken.rows["al"].missing


def test_classroom_50s_clones_say_where_the_login_starts(tmp_path):
    for login in ("ada", "bo-lee"):
        marker = 'classroom: "cs50"\nassignment: "hello"\n'
        folder = tmp_path / f"cs50-hello-{login}"
        support.write(folder, {".git/HEAD": "", ".classroom50.yaml": marker})
    assert list(take_class(tmp_path).rows) == ["ada", "bo-lee"]
