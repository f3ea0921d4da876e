"""Who can reach what, tried on every route that the app has."""

import io
import re
import zipfile
from types import SimpleNamespace

import pytest

from grader.app.web.app import routes

ROUTES = [
    (method, route.path)
    for route in routes(SimpleNamespace(address="http://127.0.0.1"))
    for method in sorted(route.methods - {"HEAD"})
]
PRIVATE = "only_the_owner_wrote_this"


@pytest.fixture(scope="module")
def owner(server):
    student = server.student()
    student.hand_in("double", f"# {PRIVATE}\n{server.half_right}")
    return student


@pytest.fixture(scope="module")
def other(server):
    return server.student()


def test_only_the_front_page_lies_outside_both_areas():
    outside = [path for _, path in ROUTES if not re.match(r"/(s|my|staff)(/|$)", path)]
    assert outside == ["/", "/sign-in/{secret}"]


@pytest.mark.parametrize(("method", "path"), ROUTES)
def test_route_as_nobody_another_student_and_staff(server, owner, other, staff, method, path):
    cookie_name, staff_secret = next(iter(staff.http.cookies.items()))
    own_cookie = cookie_name.replace("staff", "student")
    handle = re.search(r"/my/(\w+)", owner.get("/labs/double").text)[1]
    server.http.cookies.clear()
    about_the_owner = {"id": owner.id, "number": "1", "format": "checks"}

    def ask(secret, cookie="", token=""):
        response = server.http.request(
            method,
            server.origin + path.format(secret=secret, handle=handle, lab="double", number=1),
            params=about_the_owner,
            data={"token": token} if method == "POST" else None,
            headers={"Cookie": f"{cookie_name}={cookie}; {own_cookie}={cookie}"},
        )
        server.http.cookies.clear()
        assert response.headers["Referrer-Policy"] == "no-referrer"
        assert response.headers["Cache-Control"] == "no-store"
        assert response.headers["Content-Security-Policy"].startswith("default-src 'none'")
        assert "unsafe" not in response.headers["Content-Security-Policy"]
        return response

    nobody = ask("0" * 40)
    stranger = ask(other.secret, other.secret, server.token_in(other.get("/labs/double")))
    for response in (nobody, stranger):
        assert not re.search(f"{PRIVATE}|{owner.id}|{owner.secret}|secretive", response.text)
        assert "staff" not in response.headers.get("Set-Cookie", "")
    assert "Set-Cookie" not in nobody.headers
    # With a student's token in place of their own, so that no POST changes anything.
    member = ask(staff_secret, staff_secret, server.token_in(owner.get("/labs/double")))
    statuses = nobody.status_code, stranger.status_code, member.status_code

    if path == "/":
        assert statuses == (200, 200, 200)
    elif path.startswith("/sign-in"):
        assert statuses == (404, 404, 303)
    elif path.startswith("/staff"):
        shown = {"next": 303, "job": 404}.get(path.rpartition("/")[2], 200)  # there is no job
        assert statuses == (403, 403, shown if method == "GET" else 403)
        assert ("not one of the portal" in member.text) == (method == "POST")
        assert staff_secret not in member.text
    elif path.startswith("/my"):
        assert statuses == (403, 403, 403)
        if method == "GET":
            assert ask("", owner.secret).status_code == 200
        else:
            assert "not one of the portal" in ask("", owner.secret).text
    else:
        assert (nobody.status_code, member.status_code) == (404, 404)
        assert (stranger.status_code == 404) == ("{number}" in path)  # they have no attempt 1
        if method == "GET":
            assert ask(owner.secret).status_code == 200


def test_forms_from_elsewhere_change_nothing(server, student, staff):
    page = student.get("/labs/double")
    url, files = f"{student.link}/labs/double/attempts", {"files": ("double.py", server.right)}
    token = {"token": server.token_in(page)}
    for data, site in (({}, "same-origin"), (token, "cross-site"), (token, "same-site")):
        response = server.http.post(url, data=data, files=files, headers={"Sec-Fetch-Site": site})
        assert response.status_code == 403
    as_form = server.http.post(f"{student.link}/api/labs/double/attempts", files=files)
    assert as_form.status_code == 415
    assert "handed in nothing" in student.get("/labs/double").text

    forged = staff.http.post(
        "/labs/double/release",
        data={"token": server.token_in(staff.get())},
        headers={"Sec-Fetch-Site": "cross-site"},
    )
    assert forged.status_code == 403
    assert not server.sql("SELECT * FROM releases WHERE lab = 'double'")


@pytest.mark.parametrize("path", ["upload", "marks", "exports"])
def test_forms_with_files_are_guarded_like_the_rest(server, student, staff, path):
    files = dict.fromkeys(("marks", "download"), ("sent.csv", "id,points\ns00,1\n"))
    own, theirs = (server.token_in(each) for each in (staff.get(), student.get()))
    for token, site in (("", "same-origin"), (theirs, "same-origin"), (own, "cross-site")):
        response = staff.http.post(
            f"/labs/double/{path}",
            data={"token": token},
            files=files,
            headers={"Sec-Fetch-Site": site},
        )
        assert response.status_code == 403
    assert not (server.folder / "grades/.uploads").exists()


def test_the_host_header_is_never_used(server, student, staff):
    headers = {"Host": "elsewhere.invalid", "X-Forwarded-Host": "elsewhere.invalid"}
    for url in (f"{student.link}/labs/double/", f"{student.link}/labs/double/grade", staff.link):
        response = server.http.get(url, headers=headers)
        assert response.status_code in (200, 303)
        assert "elsewhere" not in response.text + str(response.headers)
    server.http.cookies.clear()


@pytest.mark.parametrize(
    "path", ["/nothing", "/labs/nothing", "/labs/double/attempts/0", "/labs/double/attempts/²"]
)
def test_an_error_page_holds_no_link(owner, path):
    response = owner.get(path)
    assert response.status_code == 404
    assert owner.secret not in response.text


def test_the_starter_holds_nothing_hidden(server, student):
    with zipfile.ZipFile(io.BytesIO(student.get("/labs/double/starter.zip").content)) as archive:
        content = b"".join(map(archive.read, archive.namelist())).decode()
    assert server.stub in content
    assert server.right not in content and "secretive" not in content


def test_signing_out(staff):
    assert staff.post("/sign-out").status_code == 303
    assert staff.get().status_code == 403
