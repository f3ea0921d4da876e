"""Making real git repositories."""

import os
import subprocess

import support

EARLY, LATE = "2027-02-04T12:00:00-06:00", "2027-02-07T12:00:00-06:00"


def git(folder, *words, when=EARLY):
    env = {"GIT_AUTHOR_DATE": when, "GIT_COMMITTER_DATE": when, "GIT_CONFIG_GLOBAL": os.devnull}
    command = [support.need("git"), "-c", "user.name=A", "-c", "user.email=a@example.org", *words]
    done = subprocess.run(command, cwd=folder, env=os.environ | env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def commit(folder, code, when=EARLY):
    support.write(folder, {"double.py": code})
    git(folder, "add", ".")
    git(folder, "commit", "-m", "Work", when=when)
    return git(folder, "rev-parse", "HEAD")
