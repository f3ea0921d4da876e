"""`grader submit`: to the portal, to servers that misbehave, and into a zip."""

import json
import socket
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
import support
from hypothesis import given, settings
from hypothesis import strategies as st

from grader.app import submitting
from grader.app.cli import main
from grader.app.submitting import own_files
from grader.core.disk import digest
from grader.core.errors import UsageError
from grader.kit.load import open_kit

SECRET = "ab" * 20


@pytest.fixture
def submit(tmp_path, monkeypatch, capsys):
    """The command in this process, in a student's folder, without pauses between tries."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(submitting, "RETRY_SECONDS", (0, 0))

    def run(code, link, *options, expect=0):
        support.write(tmp_path, {"double.py": code})
        exit_code = main(["submit", "--to", link, *options])
        said = "".join(capsys.readouterr())
        assert exit_code == expect, said
        assert link[-40:] not in said
        return said

    return run


@pytest.fixture
def go_between(server, student):
    """A server before the portal. `meddle(handler, answer)` may change each upload's answer."""
    servers = []

    def start(meddle):
        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                self.answer(200, student.get("/api").json())

            def do_POST(self):
                body = self.rfile.read(int(self.headers["Content-Length"]))
                meddle(self, student.send("double", body).json())

            def answer(self, status, content, **headers):
                body = json.dumps(content).encode()
                self.send_response(status)
                for name, value in {"Content-Length": len(body), **headers}.items():
                    self.send_header(name, str(value))
                self.end_headers()
                self.wfile.write(body)

            def log_message(self, *_):
                pass

        servers.append(HTTPServer(("127.0.0.1", 0), Handler))
        threading.Thread(target=servers[-1].serve_forever, args=(0.02,), daemon=True).start()
        return f"http://127.0.0.1:{servers[-1].server_port}/s/{SECRET}"

    yield start
    for each in servers:
        each.shutdown()
        each.server_close()


def test_a_receipt_and_the_public_report(server, student, submit):
    said = submit(server.half_right, f" <{student.link}/labs/double> ")
    assert f"Handed in: double, attempt 1, for Name of {student.id}" in said
    assert digest({"double.py": server.half_right.encode()}) in said
    assert "40 / 40" in said and "7654321" not in said
    assert "Already handed in: double, attempt 1" in submit(server.half_right, student.link)


def test_the_handout_tells_the_lab_where_the_names_fit_several(server, student, submit, tmp_path):
    support.write(tmp_path, {"capped.py": server.right})
    assert "Which lab is meant" in submit(server.right, student.link, expect=2)
    rubric = "labs:\n  double:\n    languages: {python: double.py}\n    points: 10\n"
    support.write(tmp_path, {"rubric.yaml": rubric})
    assert "Handed in: double" in submit(server.right, student.link, "--no-wait")


def test_refusals_are_explained(server, student, submit, tmp_path):
    assert "starter code" in submit(server.stub, student.link, expect=2)
    assert "Did you mean" in submit(server.right, student.link, "--lab", "duoble", expect=2)
    assert "does not work" in submit(server.right, student.link[:-1], expect=2)
    assert "whole of your private link" in submit(server.right, "file:///s/" + SECRET, expect=2)
    student.send("paused", server.wrong)
    support.write(tmp_path, {"paused.py": server.right})
    said = submit(server.right, student.link, "paused.py", expect=2)
    assert "Not handed in. This lab has a pause" in said


def test_an_unreachable_portal(server, submit):
    with socket.socket() as ours:  # bound but not listening, so it refuses
        ours.bind(("127.0.0.1", 0))
        link = f"http://127.0.0.1:{ours.getsockname()[1]}/s/{SECRET}"
        said = submit(server.right, link, expect=1)
    assert "can't be reached" in said and "Nothing was handed in" in said


def test_a_lost_answer_does_not_cost_an_attempt(server, student, submit, go_between):
    def lose_the_first(handler, answer):
        if answer["repeat"]:
            handler.answer(200, answer)

    assert "attempt 1" in submit(server.right, go_between(lose_the_first), "--no-wait")
    assert student.get("/labs/double/attempts/2").status_code == 404


def test_a_wrong_hash_is_no_receipt(server, submit, go_between):
    link = go_between(lambda handler, answer: handler.answer(201, answer | {"sha256": "0"}))
    assert "other files than were sent" in submit(server.right, link, expect=1)


def test_a_redirect_is_not_followed(server, submit, go_between):
    with socket.create_server(("127.0.0.1", 0)) as elsewhere:
        there = f"http://127.0.0.1:{elsewhere.getsockname()[1]}/"
        link = go_between(lambda handler, _: handler.answer(302, {}, Location=there))
        assert "was not followed" in submit(server.right, link, expect=2)
        elsewhere.setblocking(False)
        with pytest.raises(BlockingIOError):
            elsewhere.accept()


@settings(derandomize=True, max_examples=100, deadline=None, database=None)
@given(st.text(" \"'<>./?#@:s\n", max_size=6), st.text(" \"'<>./?#@:s\n", max_size=6))
def test_a_link_is_read_or_refused_without_being_shown(before, after):
    try:
        client = submitting.Client(f"{before}https://labs.invalid/cs1/s/{SECRET}{after}")
    except UsageError as error:
        assert SECRET not in str(error)
    else:
        assert client.host == "labs.invalid"


def test_handed_out_code_is_left_out_unless_it_is_used_or_changed(own_server):
    handed = {f"{name}.py": f"{name} = 1\n" for name in ("used", "changed", "spare")}
    support.write(own_server.folder / "student_template/double", handed)
    files = handed | {"double.py": "import used\n" + own_server.right, "changed.py": "mine = 1"}
    kit = open_kit(own_server.folder)
    kept = own_files(kit, kit.lab("double"), {name: text.encode() for name, text in files.items()})
    assert sorted(kept) == ["changed.py", "double.py", "used.py"]


def test_the_zip_holds_own_files_only_and_grades_the_same(tmp_path):
    support.grader("handout", "--lab=thirty-one", "--zip", tmp_path / "h.zip", cwd=support.ROOT)
    with zipfile.ZipFile(tmp_path / "h.zip") as handout:
        handout.extractall(tmp_path / "class")
    folder = tmp_path / "class/thirty_one"
    assert "only the starter" in support.grader("submit", cwd=folder, expect=2).stderr

    own = {"thirty_one.py": "from helper import ThirtyOne\n", "helper.py": support.SOLUTION}
    own["README.md"] = "My notes"
    clutter = {".DS_Store": "x", "__pycache__/a.pyc": "x", "Old.class": "x", ".git/HEAD": "x"}
    support.write(folder, own | clutter | {"thirty-one-submission.zip": b"PK\x05\x06" + bytes(18)})
    for _ in range(2):  # the second time, the first's report and zip lie in the folder
        said = support.grader("submit", cwd=folder).stdout
    assert "public checks passed" in said and "not handed in yet" in said
    packed = folder / "thirty-one-submission-2.zip"
    with zipfile.ZipFile(packed) as archive:
        assert sorted(archive.namelist()) == sorted(own)

    packed.rename(tmp_path / "class/packed.zip")
    support.grader("grade", "class", "--rubric", support.RUBRIC, "-j", 1, cwd=tmp_path)
    rows = support.grades(tmp_path / "grades/thirty-one")
    assert rows["packed"]["score"] == rows["thirty_one"]["score"]
    assert rows["packed"]["correctness"] == "70"
