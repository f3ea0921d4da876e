"""Starting, stopping and crashing."""

import re
import signal
import socket
import stat
import subprocess
import sys

import support

SLOW = "import time\ndef double(n):\n  time.sleep(0.15)\n  return 2 * n\n"


def test_whatever_was_acknowledged_is_graded_once_after_a_kill_or_a_stop(own_server):
    server, count = own_server, 0
    for how in (signal.SIGKILL, signal.SIGINT):
        server.start()
        for student in [server.student() for _ in range(6)]:
            assert student.send("double", f"# {student.id}\n{SLOW}").status_code == 201
            count += 1
        server.stop(how)
        assert server.sql("SELECT 1 FROM hand_ins WHERE run IS NULL")
    assert server.process.returncode == 0 and "Stopped." in server.said
    rows = support.grades(server.folder / "grades/double").values()
    assert "error" not in {row["status"] for row in rows}
    assert any("waits to be graded" in row["note"] and not row["score"] for row in rows)
    before = server.links()

    server.start()
    server.eventually(lambda: not server.sql("SELECT 1 FROM hand_ins WHERE run IS NULL"))
    assert server.stop(signal.SIGTERM) == 0
    assert server.sql("SELECT count(*), count(DISTINCT work) FROM runs") == [(count, count)]
    scores = [row["score"] for row in support.grades(server.folder / "grades/double").values()]
    assert [each for each in scores if each] == ["100"] * count
    assert [link[-40:] for link in before.values()] == [e[-40:] for e in server.links().values()]


def test_behind_a_proxy_with_a_changing_roster(own_server):
    server = own_server
    roster = "Class list\n\nID;Full name\n../x;=1+1\nbo;Bo Núñez\n"
    (server.folder / "roster.csv").write_text(roster, encoding="utf-16")
    server.start("--url", "https://labs.invalid/cs1/")
    links = (server.folder / "grades/links.csv").read_text(encoding="utf-8").splitlines()
    assert links[0] == "id,name,link"
    assert links[1].startswith("../x,'=1+1,https://labs.invalid/cs1/s/")
    for name in ("links.csv", "staff-links.csv", "gradebook.sqlite"):
        assert stat.S_IMODE((server.folder / "grades" / name).stat().st_mode) == 0o600

    odd, bo = server.student("../x"), server.student("bo")
    odd.hand_in("double", server.right)
    for link in (bo.link, bo.link.replace("/cs1", "")):  # a proxy may take its prefix off
        assert re.search(r'action="/cs1/my/\w+/labs/double/attempts"', server.http.get(link).text)
    signed_in = server.http.get(server.local(server.links("staff-links.csv")["ana"]))
    assert signed_in.headers["Location"] == "/cs1/staff"
    assert {"HttpOnly", "Secure", "SameSite=lax"} <= set(
        signed_in.headers["Set-Cookie"].split("; ")
    )

    second = server.grader("serve", "--roster", "roster.csv", "--port", 0, "-j", 1, expect=2)
    assert "Another `grader serve`" in second.stderr
    server.stop()

    (server.folder / "roster.csv").write_text("id\ncy\n")
    server.start()
    assert "links are off: ../x, bo" in server.said and list(server.links()) == ["cy"]
    assert server.http.get(f"{server.origin}/s/{bo.secret}").status_code == 404
    server.stop()
    assert list(support.grades(server.folder / "grades/double")) == ["../x", "cy"]


def test_refusals_to_start_leave_nothing_behind(own_server):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        said = own_server.grader("serve", "--roster", "roster.csv", "--port", port, expect=2).stderr
    assert f"Port {port}" in said and "--port" in said
    assert (
        "nope.csv" in own_server.grader("serve", "--roster=nope.csv", "--port=0", expect=2).stderr
    )

    support.write(own_server.folder, {"reference/double/test_hidden.py": "def test_broken(:"})
    broken = own_server.grader("serve", "--roster=roster.csv", "--port=0", expect=2)
    assert "test_hidden.py" in broken.stderr

    without_extra = (
        "import sys; sys.modules['uvicorn'] = None; import grader.app.cli as c; sys.exit(c.main())"
    )
    done = subprocess.run(
        [sys.executable, "-c", without_extra, "serve", "--roster", "roster.csv"],
        cwd=own_server.folder,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 2 and "`web` extra" in done.stderr
    assert not (own_server.folder / "grades").exists()
