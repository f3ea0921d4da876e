"""Real repositories, graded as they stood at the deadline: 2027-02-05 23:59 in Chicago."""

import pytest
import support
from intake.classes import take_class
from intake.clones import LATE, commit, git

CLASSROOM = (
    "assignment_name,github_username,roster_identifier,student_repository_name,"
    "submission_timestamp,group_name\n"
)


def repository(course, name, *commits):
    folder = course.folder / "repos" / name
    folder.mkdir(parents=True)
    git(folder, "init", "-b", "main")
    for each in commits:
        commit(folder, *each)
    return folder


def grade(course, *options, source="repos", expect=0):
    return course.run("grade", source, "-j1", *options, expect=expect)


def test_late_commits_other_branches_and_an_empty_repository(fresh):
    ada = repository(fresh, "l1-ada", [fresh.half_right], [fresh.right, LATE])
    bo = repository(fresh, "l1-bo", [fresh.half_right])
    git(bo, "checkout", "-b", "better")
    commit(bo, fresh.right)
    git(bo, "tag", "-a", "final", "-m", "Done")
    repository(fresh, "l1-cy", ["def double(n):\n  pass\n"], [fresh.right, LATE])
    repository(fresh, "l1-di")

    assert "can be forged" in grade(fresh)
    assert fresh.scores() == {"ada": "50", "bo": "50", "cy": "80", "di": "0"}
    assert fresh.rows()["di"]["status"] == "not-attempted"
    assert git(ada, "rev-parse", "HEAD~") in fresh.rows()["ada"]["note"]
    assert "the commit's own date" in fresh.rows()["ada"]["note"]

    fresh.run("mark", "ada", "--extend", "3d")
    grade(fresh)
    assert fresh.scores()["ada"] == "100"
    grade(fresh, "--tag", "final")
    assert [fresh.scores()[each] for each in ("ada", "bo")] == ["needs-review", "100"]


def test_a_team_is_credited_by_classrooms_own_time(fresh):
    repository(fresh, "l1-kiwi", [fresh.right])  # dated in time, but pushed late
    repository(fresh, "l1-cy", [fresh.right])
    rows = [f"l1,{each}-gh,{each},l1-kiwi,2027-02-06 18:00:00 UTC,kiwi\n" for each in ("ada", "bo")]
    rows.append("l1,cy,cy,l1-cy,2027-02-05 18:00:00 UTC,\n")
    fresh.write({"classroom.csv": CLASSROOM + "".join(rows)})
    grade(fresh, "--roster", "classroom.csv")
    assert fresh.scores() == {"ada": "90", "bo": "90", "cy": "100"}
    assert "the one that the roster gives" in fresh.rows()["bo"]["note"]
    fresh.run("mark", "l1-kiwi", "--points", -10)
    assert fresh.scores() == {"ada": "81", "bo": "81", "cy": "100"}


def test_nothing_of_a_students_repository_runs(fresh):
    folder, sign = repository(fresh, "l1-ada"), fresh.folder / "ran"
    support.write(folder, {".gitattributes": "* filter=x diff=x\ndouble.py export-ignore\n"})
    commit(folder, fresh.right)
    for hook in ("post-checkout", "reference-transaction", "post-index-change"):
        support.write(folder, {f".git/hooks/{hook}": f"#!/bin/sh\ntouch {sign}\n"})
        (folder / ".git/hooks" / hook).chmod(0o755)
    for key in ("core.fsmonitor", "core.pager", "filter.x.smudge", "filter.x.clean"):
        git(folder, "config", key, f"touch {sign}")
    fresh.write({"list.txt": "repos/l1-ada\n"})
    grade(fresh, source="list.txt")
    assert list(fresh.scores().values()) == ["100"]
    assert not sign.exists()
    git(folder, "status")
    assert sign.exists()  # so plain git would have run them


@pytest.mark.parametrize("is_remote", [False, True])
def test_a_list_with_an_unreachable_repository_changes_nothing(fresh, monkeypatch, is_remote):
    urls = [repository(fresh, f"l1-{each}", [fresh.right]).as_uri() for each in ("ada", "bo")]
    if is_remote:  # git itself turns the host into the folder, and may use no network
        folder, host = (fresh.folder / "repos").as_uri(), "https://git.example.invalid"
        fresh.write({"gitconfig": f'[url "{folder}"]\ninsteadOf = {host}\n'})
        monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(fresh.folder / "gitconfig"))
        monkeypatch.setenv("GIT_ALLOW_PROTOCOL", "file")
        urls = [each.replace(folder, host) for each in urls]
    fresh.write({"list.txt": "\n".join([*urls, f"{urls[0]}-gone"])})
    assert "l1-ada-gone` can't be fetched" in grade(fresh, source="list.txt", expect=2)
    assert not (fresh.folder / "grades").exists()
    fresh.write({"list.txt": "\n".join(urls)})
    grade(fresh, source="list.txt")
    assert fresh.scores() == {"ada": "100", "bo": "100"}


@pytest.mark.parametrize("others", [["bo-lee"], []])
def test_clones_of_two_labs_are_one_student(fresh, others):
    for lab in ("l1", "l2"):
        for login in ("ada", *others):
            repository(fresh, f"{lab}/{lab}-{login}")
        assert list(take_class(fresh.folder / "repos" / lab).rows) == ["ada", *others]
