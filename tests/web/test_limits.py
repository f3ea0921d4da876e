"""Sizes, rates, slow senders and fairness. Each test sends a bounded amount, on loopback."""

import asyncio
import contextlib
import socket

import pytest
import uvicorn
from hypothesis import given, settings
from hypothesis import strategies as st
from starlette.exceptions import HTTPException

from grader.app.web import server as web_server
from grader.app.web.auth import REQUESTS_AT_ONCE, UPLOADS_PER_MINUTE, RateLimit
from grader.app.web.forms import MAX_BODY_BYTES, WORK, FormReader
from grader.course.grading.lab_state import Refusal, TooSoon
from grader.course.grading.queue import FairQueue, GradingJob
from grader.course.portal.attempts import MAX_UPLOAD_BYTES, MAX_UPLOAD_FILES
from grader.course.portal.jobs import MAX_BYTES

QUICK = settings(derandomize=True, max_examples=100, deadline=None, database=None)
MULTIPART = "multipart/form-data; boundary=edge"


def begin_upload(server, student, framing):
    connection = socket.create_connection(("127.0.0.1", server.port), timeout=120)
    head = f"POST /s/{student.secret}/api/labs/double/attempts HTTP/1.1\r\nHost: here\r\n"
    connection.sendall(f"{head}Content-Type: application/zip\r\n{framing}\r\n\r\n".encode())
    return connection


def test_too_large_a_body_is_refused_before_its_end(server, student):
    with begin_upload(server, student, f"Content-Length: {MAX_BODY_BYTES + 1}") as connection:
        assert b" 413 " in connection.recv(100)
    with begin_upload(server, student, "Transfer-Encoding: chunked") as connection:
        for _ in range(MAX_BODY_BYTES // 2**20 + 1):
            connection.sendall(b"100000\r\n" + bytes(2**20) + b"\r\n")
        assert b" 413 " in connection.recv(100)


def test_a_download_that_says_it_is_too_large_is_refused_unread(server, staff):
    cookie = "=".join(next(iter(staff.http.cookies.items())))
    head = (
        f"POST /staff/labs/double/upload HTTP/1.1\r\nHost: here\r\nCookie: {cookie}\r\n"
        f"Content-Type: {MULTIPART}\r\nContent-Length: {MAX_BYTES + 1}\r\n\r\n"
    )
    with socket.create_connection(("127.0.0.1", server.port), timeout=120) as connection:
        connection.sendall(head.encode())
        assert b" 413 " in connection.recv(100)


def test_what_unpacks_to_too_much_is_refused(server, student):
    bulky = {f"data{n}.txt": bytes(MAX_UPLOAD_BYTES // 2) for n in range(3)}
    many = {f"{n}.txt": "x" for n in range(MAX_UPLOAD_FILES)}
    for extra in (bulky, many):
        refused = student.send("double", {"double.py": server.right, **extra})
        assert refused.status_code == 413 and "500 files or 10 MB" in refused.json()["error"]


def test_stalled_senders_hold_up_nobody_and_store_nothing(server, student):
    slow = server.student()
    with contextlib.ExitStack() as stack:
        for _ in range(REQUESTS_AT_ONCE):
            stack.enter_context(begin_upload(server, slow, "Content-Length: 999")).sendall(b"PK")
        for _ in range(50):
            stack.enter_context(socket.create_connection(("127.0.0.1", server.port))).send(b"GET")
        assert student.hand_in("double", server.right)["graded"]
        assert slow.get().status_code == 429
    server.eventually(lambda: slow.get("/labs/double/attempts/1").status_code == 404)


def test_a_silent_connection_is_closed(monkeypatch):
    async def wait_for_the_end():
        config = uvicorn.Config(lambda scope: None, log_config=None, ws="none")
        state = uvicorn.server.ServerState()
        listener = await asyncio.get_running_loop().create_server(
            lambda: web_server._Impatient(config, state, {}), "127.0.0.1", 0
        )
        async with listener:
            reader, writer = await asyncio.open_connection(*listener.sockets[0].getsockname())
            with contextlib.closing(writer):
                return await asyncio.wait_for(reader.read(), 60)

    monkeypatch.setattr(web_server, "IDLE_SECONDS", 0.01)
    assert asyncio.run(wait_for_the_end()) == b""


def test_a_flood_of_uploads_stops_only_its_sender(server, student):
    answers = [student.send("double", server.right) for _ in range(UPLOADS_PER_MINUTE + 1)]
    assert answers[-2].status_code == 200 and answers[-1].status_code == 429
    assert "20 uploads a minute" in answers[-1].json()["error"]
    assert server.student().send("double", server.right).status_code == 201


def test_a_rate_recovers():
    times = iter([0, 30, 45, 61])
    rate = RateLimit(2, "things", lambda: next(times))
    rate.spend("ada")
    rate.spend("ada")
    with pytest.raises(TooSoon, match="15 seconds"):
        rate.spend("ada")
    rate.spend("ada")


def parse_form(content_type, body):
    reader = FormReader(content_type, WORK)
    for start in range(0, len(body), 50):
        reader.write(body[start : start + 50])
    return reader.finish()


def multipart(files):
    head = b'--edge\r\nContent-Disposition: form-data; name="files"; filename="%s"\r\n\r\n'
    return b"".join(head % name.encode() + data + b"\r\n" for name, data in files) + b"--edge--"


@QUICK
@given(st.dictionaries(st.text("aé .;中", min_size=1), st.binary(), min_size=1), st.data())
def test_a_form_arrives_whole_or_is_refused(files, data):
    body = multipart(files.items())
    assert parse_form(MULTIPART, body).contents() == files
    with pytest.raises(HTTPException):
        parse_form(MULTIPART, body[: data.draw(st.integers(0, len(body) - 1))])


@QUICK
@given(st.sampled_from([MULTIPART, "multipart/form-data", "", "é;;="]), st.binary(), st.integers(0))
def test_a_garbled_form_is_read_or_refused(content_type, noise, where):
    body = multipart([("a.py", b"pass")])
    cut = where % len(body)
    try:
        form = parse_form(content_type, body[:cut] + noise + body[cut:])
    except HTTPException as refusal:
        assert refusal.status_code == 400
    else:
        assert all(isinstance(name, str) for name in (*dict(form.files), *form.fields))


def test_two_files_of_one_name_are_refused():
    with pytest.raises(Refusal, match="Two different files"):
        parse_form(MULTIPART, multipart([("a.py", b"1"), ("a.py", b"2")])).contents()


def drain(order):
    while job := order.take():
        order.finish(job)
        yield job.hand_in


@QUICK
@given(st.lists(st.sampled_from("abcd"), max_size=20))
def test_places_are_kept_and_nobody_has_two_turns_before_another_has_one(senders):
    order = FairQueue()
    for number, student in enumerate(senders):
        order.add(GradingJob("lab", "work", None, number, student))
    promised = sorted(range(len(senders)), key=order.place)
    assert list(drain(order)) == promised
    newest = {student: number for number, student in enumerate(senders)}
    assert promised[: len(newest)] == list(newest.values())


def test_a_student_holds_one_worker_and_uploads_go_before_other_work():
    order = FairQueue()
    order.add(GradingJob("lab", "work", None, 1, "di", last_try=True))
    order.add(GradingJob("lab", "work", None, 2))
    for number in (3, 4):
        order.add(GradingJob("lab", "work", None, number, "ada"))
    running = [order.take(), order.take()]
    assert [job.hand_in for job in running] == [4, 2] and order.take() is None
    order.add(GradingJob("lab", "work", None, 5, "bo"))
    for job in running:
        order.finish(job)
    assert list(drain(order)) == [5, 3, 1]
