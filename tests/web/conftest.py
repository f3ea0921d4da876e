"""A real `grader serve` on loopback, with a small kit whose labs each have one kind of rule."""

import csv
import io
import itertools
import re
import signal
import sqlite3
import subprocess
import time
import zipfile
from contextlib import closing

import httpx
import pytest
import support

LABS = {
    "double": "",
    "capped": "portal: {max_attempts: 2}",
    "paused": "portal: {pause_minutes: 30}",
    "overdue": "deadline: {due: 2001-02-05 23:59, timezone: America/Chicago, max_penalty: 50}",
    "scored": "portal: {before_release: score}",
    "open": "portal: {before_release: all}",
    "reviewed": "",
    "closing": "deadline: {due: 2001-02-05 23:59, timezone: UTC, penalty_per_day: 0}",
    "edited": "",
}
DEADLINE = """deadline: {due: 2099-01-01 12:00, timezone: UTC, grace_minutes: 15}
    portal: {before_release: score}"""
RUBRIC = """
course: Programming 1
split: {correctness: 100, style: 0}
criteria:
  works: {weight: 1, public: 40}
labs:
"""
LAB = """  {0}:
    languages: {{python: {0}.py}}
    functions: [double]
    points: 100
    {1}
"""
PUBLIC = '''
def test_positive(student):
  """Doubles a positive number."""
  assert student.double(3) == 6
'''
HIDDEN = '''
def test_secretive(student):
  """Doubles a secretive number."""
  assert student.double(-7654321) == -15308642
'''
HANDOUT = """# Doubling

Return *twice* the number.

| Language | File | Function |
|---|---|---|
| Python | `double_the_number.py` | `double(number_to_double)` |
"""
STUB = "def double(n):\n  pass\n"
RIGHT = "def double(n):\n  return 2 * n\n"
HALF_RIGHT = "def double(n):\n  print('saw', n)\n  return 2 * abs(n)\n"
WRONG = "def double(n):\n  return n\n"
STUDENTS = [f"s{number:02}" for number in range(70)]


def write_kit(folder, labs, students=STUDENTS):
    files = {"rubric.yaml": RUBRIC + "".join(LAB.format(*each) for each in labs.items())}
    for lab in labs:
        files[f"reference/{lab}/{lab}.py"] = RIGHT
        files[f"reference/{lab}/test_hidden.py"] = HIDDEN
        files[f"student_template/{lab}/{lab}.py"] = STUB
        files[f"student_template/{lab}/test_public.py"] = PUBLIC
        files[f"student_template/{lab}/README.md"] = HANDOUT
    files["roster.csv"] = "id,name\n" + "".join(f"{each},Name of {each}\n" for each in students)
    return support.write(folder, files)


def eventually(condition):
    """Wait for another process, with a limit far above what any machine needs."""
    give_up_at = time.monotonic() + 180
    while not (result := condition()):
        assert time.monotonic() < give_up_at, "it never happened"
        time.sleep(0.05)
    return result


def zipped(files):
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return stream.getvalue()


def field_in(response, name):
    return re.search(rf'name="{name}" value="([^"]*)"', response.text)[1]


def token_in(response):
    return field_in(response, "token")


class Student:
    def __init__(self, server, student_id):
        self.id, self.link = student_id, server.local(server.links()[student_id])
        self.secret = self.link.rpartition("/")[2]
        self.http = server.http

    def get(self, path=""):
        return self.http.get(self.link + path)

    def send(self, lab, code):
        """As `grader submit` does. `code` is the main file's text, some files, or a zip."""
        files = {f"{lab}.py": code} if isinstance(code, str) else code
        return self.http.post(
            f"{self.link}/api/labs/{lab}/attempts",
            content=files if isinstance(files, bytes) else zipped(files),
            headers={"Content-Type": "application/zip"},
        )

    def result(self, lab, number):
        def graded():
            answer = self.get(f"/api/labs/{lab}/attempts/{number}").json()
            return answer if answer.get("graded") else time.sleep(0.2)

        return eventually(graded)

    def hand_in(self, lab, code):
        response = self.send(lab, code)
        assert response.status_code == 201, response.text
        return self.result(lab, response.json()["attempt"])


class Staff:
    def __init__(self, server):
        self.http = httpx.Client(
            base_url=f"{server.origin}/staff", trust_env=False, verify=False, timeout=180
        )
        self.link = server.local(server.links("staff-links.csv")["ana"])
        assert self.http.get(self.link).status_code == 303

    def get(self, path="/", **query):
        return self.http.get(path, params=query)

    def post(self, path, **fields):
        return self.http.post(path, data={"token": token_in(self.get()), **fields})

    def mark(self, lab, student, **fields):
        page = self.get(f"/labs/{lab}/student", id=student.id)
        fields = {"id": student.id, "seen": field_in(page, "seen"), **fields}
        return self.post(f"/labs/{lab}/student/mark", **fields)

    def release(self, lab):
        """Whatever other tests have left unfinished."""
        answer = self.post(f"/labs/{lab}/release")
        if answer.status_code == 422:
            answer = self.post(f"/labs/{lab}/release", confirmed=field_in(answer, "confirmed"))
        assert answer.status_code == 303


class Server:
    """Also holds the helpers above, since tests can't import this file."""

    stub, right, half_right, wrong = STUB, RIGHT, HALF_RIGHT, WRONG
    eventually, zipped = staticmethod(eventually), staticmethod(zipped)
    token_in, field_in = staticmethod(token_in), staticmethod(field_in)

    def __init__(self, folder):
        self.folder, self.process = folder, None
        self.http = httpx.Client(trust_env=False, verify=False, timeout=180)  # no TLS is used
        self._unused = iter(STUDENTS)
        self._starts = itertools.count()

    def start(self, *options, roster=("--roster", "roster.csv")):
        self._started_with = options, roster
        self._log = self.folder / f"serve-{next(self._starts)}.log"
        command = ["serve", *roster, "--port", "0", "--staff", "ana", "-j", "1"]
        with self._log.open("wb") as log:
            self.process = subprocess.Popen(
                [*support.COMMAND, *command, *options],
                cwd=self.folder,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )
        eventually(lambda: "Ctrl-C" in self.said or self.process.poll() is not None)
        assert self.process.poll() is None, self.said
        port = re.search(r"(?:127\.0\.0\.1:|port )(\d+)", self.said)[1]
        self.port, self.origin = int(port), f"http://127.0.0.1:{port}"
        return self

    def stop(self, how=signal.SIGINT):
        if self.process and self.process.poll() is None:
            self.process.send_signal(how)
            try:
                return self.process.wait(120)
            finally:
                self.process.kill()
        return None

    def crash_and_restart(self):
        """`kill -9`, and come back on the same port."""
        assert "A request failed" not in self.said, self.said
        self.stop(signal.SIGKILL)
        options, roster = self._started_with
        self.start(*options, "--port", str(self.port), roster=roster)

    def edit(self, name, old, new):
        text = (self.folder / name).read_text(encoding="utf-8")
        assert old in text
        (self.folder / name).write_text(text.replace(old, new), encoding="utf-8")

    @property
    def said(self):
        return self._log.read_text(encoding="utf-8")

    def links(self, name="links.csv"):
        with (self.folder / "grades" / name).open(encoding="utf-8", newline="") as stream:
            return {row["id"]: row["link"] for row in csv.DictReader(stream)}

    def local(self, link):
        """The link on this server's own port, whatever its public address is."""
        return re.sub(r"^https?://[^/]+", self.origin, link)

    def student(self, student_id=None):
        """By default, one whom no other test has used."""
        return Student(self, student_id or next(self._unused))

    def staff(self):
        return Staff(self)

    def sql(self, query, *values):
        path = self.folder / "grades/gradebook.sqlite"
        with closing(sqlite3.connect(path, timeout=60, isolation_level=None)) as book:
            return book.execute(query, values).fetchall()

    def grader(self, *args, expect=0):
        return support.grader(*args, cwd=self.folder, expect=expect)

    def row(self, lab, student):
        """As the portal gives it now. The file on the disk follows a moment later."""
        staff = self.staff()
        with closing(staff.http):
            text = staff.get(f"/labs/{lab}/grades.csv").text
        return next(row for row in csv.DictReader(io.StringIO(text)) if row["id"] == student.id)

    def wait_for_score(self, lab, student, score):
        """Wait until the file on the disk has it."""
        path = self.folder / "grades" / lab
        eventually((path / "grades.csv").exists)
        eventually(lambda: support.grades(path).get(student.id, {}).get("score") == score)


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    running = Server(write_kit(tmp_path_factory.mktemp("portal"), LABS))
    try:
        yield running.start()
    finally:
        running.stop()
    secrets = [*running.links().values(), *running.links("staff-links.csv").values()]
    assert not any(link[-40:] in running.said for link in secrets)
    assert "A request failed" not in running.said, running.said


@pytest.fixture
def own_server(tmp_path):
    """With one lab, and not yet started."""
    made = Server(write_kit(tmp_path, {"double": ""}))
    yield made
    made.stop()


@pytest.fixture
def student(server):
    return server.student()


@pytest.fixture
def staff(server):
    return server.staff()


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=support.chromium())


def with_whole_page(action):
    """Make a Playwright action wait until the page has loaded.

    A click returns as soon as the next page begins to arrive. Until the rest has, its text is cut
    short, its keys do nothing and its drafts are not restored.
    """

    def act(target, *args, **options):
        result = action(target, *args, **options)
        getattr(target, "page", target).wait_for_load_state()
        return result

    return act


@pytest.fixture
def visit(browser, monkeypatch):
    """Open a link in a session of its own. A breach of the content policy, or a script's error,
    fails the test."""
    from playwright.sync_api import Locator, Page

    for kind, name in ((Page, "click"), (Locator, "click"), (Page, "wait_for_selector")):
        monkeypatch.setattr(kind, name, with_whole_page(getattr(kind, name)))
    complaints, pages = [], []

    def open_page(link, **options):
        page = browser.new_page(**options)
        pages.append(page)
        page.set_default_timeout(180_000)
        page.on("console", lambda message: complaints.append(message.text))
        page.on("pageerror", lambda error: complaints.append(str(error)))
        page.goto(link)
        return page

    yield open_page
    for page in pages:
        page.close()
    assert [each for each in complaints if not re.search(r"status of 4\d\d|ERR_CONN", each)] == []


@pytest.fixture(scope="module")
def shared_server(tmp_path_factory):
    """For the tests of one file, which may kill it. Each takes a lab of its own."""
    labs = {f"lab{number}": "" for number in range(9)}
    labs |= {"due": DEADLINE, "pause": LABS["paused"]}
    running = Server(write_kit(tmp_path_factory.mktemp("together"), labs, STUDENTS[:20]))
    try:
        yield running.start("--staff", "ben")
    finally:
        running.stop()
    assert "A request failed" not in running.said, running.said


@pytest.fixture(scope="module")
def new_server(tmp_path_factory):
    """Make a portal, not yet started, with these labs."""
    made = []

    def make(labs):
        made.append(Server(write_kit(tmp_path_factory.mktemp("portal"), labs)))
        return made[-1]

    yield make
    for each in made:
        each.stop()
        assert "A request failed" not in each.said, each.said


class Marker:
    """A TA's browser, on one lab."""

    def __init__(self, page, lab_url):
        self.page, self.lab_url = page, lab_url

    def open(self, path=""):
        self.page.goto(self.lab_url + path)

    def open_student(self, student):
        self.open(f"/student?id={student.id}")

    def press(self, key):
        with self.page.expect_navigation():
            self.page.keyboard.press(key)

    def click(self, name):
        with self.page.expect_navigation():
            self.page.get_by_role("button", name=name, exact=True).first.click()

    def send(self, form, button, **fields):
        """Fill in the form whose drafts go by that name."""
        self.page.evaluate("document.querySelectorAll('details.more').forEach(e => e.open = true)")
        for name, value in fields.items():
            self.page.fill(f"[data-draft='{form}'] [name={name}]", value)
        with self.page.expect_navigation():
            self.page.locator(f"[data-draft='{form}']").get_by_text(button, exact=True).click()

    def upload(self, download, roster=None, whole_class=False):
        """Send a zip or its files, with a roster's text. Wait until it is graded, or waits."""
        self.open("/upload")
        self.choose("download", "download.zip", download)
        if roster:
            self.choose("roster", "list.csv", roster)
        self.page.set_checked("[name=replace]", whole_class)
        self.click("Upload and grade")
        self.wait_for_job()

    def wait_for_job(self):
        """Look again sooner than the page would by itself."""
        eventually(lambda: self.page.reload() and self.page.locator("#result, #plan").count())

    def choose(self, field, name, content):
        if not isinstance(content, bytes):
            content = content.encode() if isinstance(content, str) else zipped(content)
        self.page.set_input_files(
            f"[name={field}]", {"name": name, "mimeType": "", "buffer": content}
        )

    def download(self, control):
        with self.page.expect_download() as saved:
            self.page.click(f":is(a, button):text-is('{control}')")
        return saved.value.path().read_text(encoding="utf-8-sig")

    def release(self):
        self.open()
        self.page.click("text=Release grades…")
        self.click("Release")
        if self.page.locator("#plan").count():
            self.click("Go ahead")

    def text(self, selector="main"):
        return self.page.inner_text(selector)

    @property
    def score(self):
        return self.text(".score b")


@pytest.fixture
def markers(visit):
    def sign_in(server, lab, **options):
        links = server.links("staff-links.csv")
        pages = [visit(server.local(links[name]), **options) for name in ("ana", "ben")]
        return [Marker(page, f"{server.origin}/staff/labs/{lab}") for page in pages]

    return sign_in
