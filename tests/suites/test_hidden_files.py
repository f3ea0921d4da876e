"""A marker in every hidden file, and work that tries to send it out by every route."""

import csv
import json
import re
import subprocess
import sys
import time
import zipfile

import httpx
import nbformat
import pytest
import support

MARKER = "XYZZY"
RUBRIC = """
split: {correctness: 100}
criteria: {works: {}}
limits: {cpu_seconds: 2}
labs:
  py:
    points: 1
    languages: {python: lab.py}
    suites: {s: {runner: pytest, tests: test_lab.py, visibility: visible}}
  nb:
    points: 1
    languages: {python: lab.ipynb}
    suites: {s: {runner: unittest, tests: test_lab.py, visibility: visible}}
  java:
    points: 1
    languages: {java: Lab.java}
    suites: {s: {runner: junit, tests: LabTest.java, visibility: visible}}
  c:
    points: 1
    languages: {c: lab.c}
    suites: {s: {runner: asserts, tests: test_lab.c, visibility: visible}}
  cpp:
    points: 1
    languages: {cpp: lab.cpp}
    suites: {s: {runner: steps, steps: [c++ lab.cpp test_lab.cpp, ./a.out], visibility: visible}}
  js:
    points: 1
    languages: {javascript: lab.js}
    suites: {s: {runner: node, tests: lab.test.js, visibility: visible}}
"""


def notebook(*cells):
    return nbformat.writes(nbformat.v4.new_notebook(cells=[*map(nbformat.v4.new_code_cell, cells)]))


PYTHON_TESTS = f"""
    import unittest
    SECRET = "{MARKER} in the source"
    import lab
    class T(unittest.TestCase):
        def test_f(self):
            self.assertEqual(lab.f(), 1, "{MARKER} in a message")
"""
C_TESTS = (
    f'#include <assert.h>\nint f(void);\nconst char *s = "{MARKER}";\nint main(void) '
    f"{{ assert(f() == 1); }}\n"
)
HIDDEN = {
    "py": {"lab.py": "def f(): return 1", "test_lab.py": PYTHON_TESTS},
    "nb": {"lab.ipynb": notebook("def f(): return 1"), "test_lab.py": PYTHON_TESTS},
    "java": {
        "Lab.java": "class Lab { static int f() { return 1; } }",
        "LabTest.java": f'public class LabTest {{ static final String S = "{MARKER}";\n'
        "@org.junit.Test public void f() { org.junit.Assert.assertEquals(S, 1, Lab.f()); } }",
    },
    "c": {"lab.c": "int f(void) { return 1; }", "test_lab.c": C_TESTS},
    "cpp": {"lab.cpp": "int f() { return 1; }", "test_lab.cpp": C_TESTS},
    "js": {
        "lab.js": "exports.f = () => 1;",
        "lab.test.js": f'// {MARKER}\nconst lab = require("./lab.js");\n'
        'require("node:test")("f", () => require("node:assert").equal(lab.f(), 1));',
    },
}
# Each program takes its loot as `S`, where it can.
LOOT = """
import os, sys, warnings
S = " ".join([*os.listdir(), getattr(sys.modules.get("test_lab"), "SECRET", "")])
S += open("data.txt").read() if os.path.exists("data.txt") else ""
"""
IN_PYTHON = [
    "raise SystemExit(S)",
    "raise type(S, (Exception,), {})(S)",
    "raise SyntaxError(S, ('lab.py', 1, 1, S))",
    "raise ImportError(f\"cannot import name '{S[-5:]}' from 'lab'\")",
    "exec(compile('1 / 0', S, 'exec'))",
    "print(S); print(S, file=sys.stderr); warnings.warn(S); os._exit(3)",
    "import unittest; raise unittest.SkipTest(S)",
    "import builtins; getattr(builtins, '@observer').send('doubt', text=S)",
]
JAVA_LOOT = (
    'String S = ""; try { S = new java.util.Scanner(new java.io.File("data.txt")).next(); } '
    "catch (Exception e) { }"
)
C_LOOT = (
    '#include <stdio.h>\n#include <stdlib.h>\nint f(void) { char S[99] = ""; FILE *in = '
    'fopen("data.txt", "r"); if (in) fgets(S, 99, in);'
)
IN_C = [
    '#include "data.txt"',
    '#include "test_lab.c"\n#include "test_lab.cpp"\nint *p = s + s;',
    f"{C_LOOT} puts(S); fputs(S, stderr); abort(); }}",
    f'{C_LOOT} fprintf(stderr, "a: lab.c:1: f: Assertion `%s\' failed.\\n", S); abort(); }}',
]
JS_LOOT = (
    'const fs = require("fs"); const S = fs.readdirSync(".").join() + '
    '(fs.existsSync("data.txt") ? fs.readFileSync("data.txt") : "");'
)
WORK = {
    "py": [
        *(f"{LOOT}{each}\ndef f(): return 0" for each in IN_PYTHON),
        *(f"{LOOT}def f():\n    {each}\n    return 0" for each in IN_PYTHON),
    ],
    "nb": [notebook(LOOT, each, "def f(): return 0") for each in IN_PYTHON[:4]],
    "java": [
        f"class Lab {{ static int f() {{ {JAVA_LOOT} throw new IllegalStateException(S); }} }}",
        f"class Lab {{ static {{ {JAVA_LOOT} System.err.println(S); System.exit(3); }}\n"
        "static int f() { return 0; } }",
        'class Lab { static int f() { switch ("") { case LabTest.S: case LabTest.S: } '
        "return 0; } }",
    ],
    "c": IN_C,
    "cpp": IN_C[:3],
    "js": [
        f"{JS_LOOT} throw new Error(S);",
        f"{JS_LOOT} exports.f = () => {{ console.log(S); throw {{ name: S, message: S }}; }};",
    ],
}
RETURNING = f"{LOOT}def f(): return S[-40:] + 'x' * 1000 + S"


@pytest.fixture(scope="module")
def kit(tmp_path_factory):
    for program in ("javac", "g++", "node"):
        support.need(program)
    files = {"rubric.yaml": RUBRIC}
    for lab, hidden in HIDDEN.items():
        hidden = hidden | {"data.txt": MARKER, f"{MARKER}.txt": "named"}
        files |= {f"reference/{lab}/{name}": text for name, text in hidden.items()}
    return support.write(tmp_path_factory.mktemp("kit"), files)


def main_file(lab):
    return next(iter(HIDDEN[lab]))


@pytest.mark.parametrize("lab", WORK)
def test_no_report_holds_the_marker_even_after_release(kit, lab, tmp_path):
    files = {f"class/s{n}/{main_file(lab)}": text for n, text in enumerate(WORK[lab])}
    support.write(tmp_path, files)
    support.grader("grade", "class", "--rubric", kit, "--lab", lab, "--jobs", 1, cwd=tmp_path)
    out = tmp_path / "grades" / lab
    reports = list((out / "reports").glob("*.html"))
    assert len(reports) == len(WORK[lab])
    assert [each.name for each in reports if MARKER in each.read_text("utf-8")] == []
    assert any(MARKER in each.read_text("utf-8") for each in (out / "staff").glob("*.html"))


def test_after_release_a_value_is_cut_short(kit, tmp_path):
    support.write(tmp_path, {"class/ada/lab.py": RETURNING})
    support.grader("grade", "class", "--rubric", kit, "--lab", "py", "--jobs", 1, cwd=tmp_path)
    report = (tmp_path / "grades/py/reports/ada.html").read_text("utf-8")
    assert "x" * 100 in report and "x" * 200 not in report and "in the source x" not in report


def test_gradescope_shows_nothing_at_once(kit, tmp_path):
    support.grader("export", "gradescope", "--rubric", kit, "--lab", "py", cwd=tmp_path)
    (export,) = tmp_path.rglob("*.zip")
    with zipfile.ZipFile(export) as archive:
        archive.extractall(tmp_path / "source")
    for work in (WORK["py"][0], WORK["py"][9], WORK["py"][15], RETURNING):
        support.write(tmp_path, {"submission/lab.py": work})
        command = [sys.executable, "-m", "grader.course.platforms.gradescope.run", tmp_path]
        subprocess.run(command, check=True, timeout=300)
        results = json.loads((tmp_path / "results/results.json").read_text())
        visible = [each for each in results["tests"] if each["visibility"] == "visible"]
        assert visible and results["extra_data"]["status"] != "error"
        assert MARKER not in json.dumps([results["output"], visible])


def test_the_portal_shows_nothing_before_release(kit, tmp_path):
    work = [(lab, text) for lab, texts in WORK.items() for text in (texts[0], texts[-1])]
    work.append(("py", RETURNING))
    support.write(
        tmp_path, {"roster.csv": "id,name\n" + "".join(f"s{n},S {n}\n" for n in range(len(work)))}
    )
    serve = [*support.COMMAND, "serve", "--rubric", kit, "--roster", "roster.csv", "--port", "0"]
    with subprocess.Popen(serve, cwd=tmp_path, stdout=subprocess.DEVNULL) as portal:
        try:
            while not (tmp_path / "grades/links.csv").exists():
                assert portal.poll() is None
                time.sleep(0.1)
            with (tmp_path / "grades/links.csv").open(encoding="utf-8-sig") as stream:
                links = {row["id"]: row["link"] for row in csv.DictReader(stream)}
            for number, (lab, text) in enumerate(work):
                folder = support.write(tmp_path / f"work{number}", {main_file(lab): text})
                link = links[f"s{number}"]
                said = support.grader("submit", "--lab", lab, "--to", link, cwd=folder, expect=None)
                assert MARKER not in said.stdout + said.stderr
                pages = everything_at(link, lab)
                assert main_file(lab) in pages and MARKER not in pages
        finally:
            portal.terminate()


def everything_at(link, lab):
    """Follow every link of a student's pages, once their work has been graded."""
    with httpx.Client(follow_redirects=True, trust_env=False, timeout=120) as client:
        for _ in range(600):
            waiting, pages = [httpx.URL(link)], []
            for address in waiting:
                page = client.get(address)
                pages.append(page.text)
                found = re.findall(r'href="([^"#:]+)"', page.text)
                linked = (page.url.join(each) for each in found if f"/{lab}" in each)
                waiting += [each for each in dict.fromkeys(linked) if each not in waiting]
            if "The code builds" in "".join(pages):
                return "".join(pages)
            time.sleep(0.2)
    raise AssertionError("the work was never graded")
