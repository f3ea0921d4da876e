"""Every command in the manual is run. When a page gains one, add it to a walk here."""

import re
import shutil

import pytest
import support
from intake.clones import git
from manual import pages
from manual.terminal import Terminal, steps_of

RUN_BY_CI = [
    "python3 -m venv .venv",
    'pip install -q -e ".[dev]"',
    "pytest -n auto --dist worksteal",
    "pytest -m core -n auto --dist worksteal",
]
NOT_RUN = {
    "CI installs the same package with all its extras": [
        "pip install -q -e .",
        "pip install '.[web]'",
        "pip install '.[cluster]'",
        "python3 -m pip install PATH-OR-ADDRESS",
    ],
    "it is what runs this test": [".ci/run"],
    "CI has no Docker engine, and docs/docker.md says that these are untested": [
        "docker build -t labgrader grades/docker",
        'docker run --rm --init -v "$PWD:/course" labgrader grade submissions.zip '
        "--roster gradebook.csv",
    ],
}
WALKS = {}
WRONG = (support.ROOT / "examples/class/aces_always_eleven/thirty_one.py").read_text("utf-8")


def walk(transcript):
    """Register a transcript, with the function that lays out the files that it needs."""

    def register(set_up):
        WALKS[set_up] = transcript
        return set_up

    return register


def kit_with_deadline(folder):
    rubric = support.copy_kit(folder) / "rubric.yaml"
    deadline = "    deadline: {due: 2020-02-05 23:59, timezone: UTC}\n"
    text = rubric.read_text("utf-8").replace("    # deadline:\n", deadline)
    rubric.write_text(text, "utf-8")


def packed(folder, name, files):
    shutil.make_archive(folder / name, "zip", support.write(folder.parent / name, files))


def blocks_of(page, pattern):
    return re.findall(pattern, (support.ROOT / page).read_text("utf-8"), re.DOTALL)


@walk("""
    $ grader doctor
    ok +Python
    $ grader grade examples/class
    grades/thirty-one/index.html
    $ grader init --empty my-course
    $ grader new bank --from examples/assignment --rubric my-course
    The solution passes 4 tests
    $ grader grade examples/assignment_class --rubric my-course
    2 graded
""")
def the_samples(terminal):
    """One student stands for the sample class, which other tests grade whole."""
    kit = support.copy_kit(terminal.folder)
    for name in ("examples/class/perfect", "examples/assignment", "examples/assignment_class"):
        shutil.copytree(support.ROOT / name, kit / name)


@walk("""
    $ grader init --empty course
    $ cd course
    $ grader new bank --from path/to/assignment
    $ grader verify --lab bank
    $ grader handout --lab bank --zip bank.zip
    $ python -m zipfile -l bank.zip
    bank/handout.html
""")
def a_first_lab(terminal):
    files = {
        "bank.py": "def opening_balance():\n  return 'none'\n",
        "test_bank.py": "import unittest, bank\nclass Bank(unittest.TestCase):\n"
        "  def test_new(self):\n    self.assertEqual(bank.opening_balance(), 'none')\n",
    }
    support.write(terminal.folder / "assignment", files)
    terminal.stand_ins["path/to"] = ".."


@walk("""
    $ grader init --empty course
    $ cd course
    $ grader new bank --from path/to/assignment --student-files bank.c --command "make test"
    Students write bank.c
    $ cp ../submissions.zip .
    $ grader grade submissions.zip
    from 0 to 100
""")
def an_assignment_with_a_makefile(terminal):
    support.need("gcc")
    support.need("make")
    code = "int pay(int balance, int cents) {\n  return balance - cents;\n}\n"
    files = {
        "bank.c": code,
        "test.c": "#include <assert.h>\nint pay(int, int);\n"
        "int main(void) {\n  assert(pay(5, 2) == 3);\n  return 0;\n}\n",
        "Makefile": "test:\n\tgcc -o check test.c bank.c\n\t./check\n",
    }
    support.write(terminal.folder / "assignment", files)
    work = {"ada/bank.c": code, "bo/bank.c": code.replace("-", "+")}
    packed(terminal.folder, "submissions", work)
    terminal.stand_ins["path/to"] = ".."


@walk("""
    $ grader new median
    $ cp -r ../typed/. .
    $ rm -r reference/median/wrong/boundary
    $ grader verify --lab median --write-stubs --mutate
    $ grader handout --lab median --zip median.zip
    $ pytest reference/median
    3 passed
    $ pytest reference/median --submission PATH
    3 failed
    [1]
    $ grader new echo --kattis path/to/oddecho
    $ grader verify --lab echo
    $ python -m zipfile -e median.zip ../student
    $ cp reference/median/median.py ../student/median
    $ cd ../student/median
    $ grader check
    2 of 2
    $ grader check --portable
    2 of 2
    $ grader check --watch &
    Watching
    $ grader submit
    median-submission.zip
""")
def the_tutorial_and_a_student(terminal):
    typed = dict(blocks_of("docs/authoring.md", r'```\w+ title="(\S+)"\n(.*?)```'))
    support.write(terminal.folder.parent / "typed", typed)
    del typed["reference/median/median.py"]
    assert "".join(typed.values()).count("\n") <= 26, "the tutorial must stay short"
    problem = {
        "problem.yaml": "name: Odd Echo\n",
        "statement/problem.en.md": "Say the word again.\n",
        "data/sample/1.in": "a\n",
        "data/sample/1.ans": "a\n",
        "data/secret/1.in": "b\n",
        "data/secret/1.ans": "b\n",
        "submissions/accepted/echo.py": "print(input())\n",
    }
    support.write(terminal.folder.parent / "oddecho", problem)
    terminal.stand_ins = {"path/to": "..", "PATH": "reference/median/wrong/unsorted"}


@walk("""
    $ grader grade submissions.zip --roster gradebook.csv
    1 needs-review
    $ grader mark 4711 --late-days 1
    needs-review → 90
    $ grader mark 4711 --score 60
    90 → 54
    $ cat grades/thirty-one/grades.csv
    ,(?P<group>g[0-9a-f]{9}),
    $ grader mark --group g3fa9c107e --comment "An ace may count 1 or 11."
    $ grader mark ada --points -2 --comment "Name your constants."
    100 → 98
    $ grader mark --undo 4
    98 → 100
    $ grader mark ada --points -2 --line 3 --comment "Name your constants."
    100 → 98
    $ grader mark ada --extend 2d
    2020-02-07
    $ grader mark --csv marks.csv
    98 → 96
    $ grader mark ada --list
    Name your constants
    $ grader grade late/
    missing → 100
    $ grader export canvas --penalty
    $ grader export canvas
    thirty-one-canvas.csv
    $ grader export canvas --lab thirty-one
    $ grader export canvas-feedback
    $ grader export canvas --all --sheet gradebook.csv
    $ grader release
    are released
    $ sed -i "s/points: 100/points: 50/" rubric.yaml
    $ grader grade --preview
    96 → 46
    $ grader grade
    run the same command with --apply
    [2]
    $ grader release --withhold
    $ grader grade
    96 → 46
    $ grader grade --history
    100 → 98
""")
def a_tas_evening(terminal):
    kit_with_deadline(terminal.folder)
    work = {
        "quillada_4710_901_thirty_one.py": support.SOLUTION,
        "parkcy_LATE_4711_902_thirty_one.py": support.SOLUTION,
        "leebo_4712_903_thirty_one.py": WRONG,
    }
    packed(terminal.folder, "submissions", work)
    [marks] = blocks_of("docs/tas.md", r"```csv\n(student,points.*?)```")
    files = {
        "gradebook.csv": """
            Student,ID,SIS User ID,SIS Login ID,Section,ThirtyOne (304)
            "Quill, Ada",4710,S1,ada,A,
            "Park, Cy",4711,S2,cy,A,
            "Lee, Bo",4712,S3,bo,A,
            "Okafor, Di",4713,S4,di,A,
        """.rstrip(" "),
        "marks.csv": marks,
        "late/di/thirty_one.py": support.SOLUTION,
    }
    support.write(terminal.folder, files)
    terminal.stand_ins["g3fa9c107e"] = "{group}"


@walk("""
    $ grader grade class
    $ grader mend --lab thirty-one
    syntax_error: 30 → 95. Add a missing `:`
    $ grader mend syntax_error --lab thirty-one --accept
    30 → 95
    $ grader mend syntax_error --undo
    95 → 30
    $ grader mend syntax_error --from fixed.py
    30 → 95
""")
def a_mend(terminal):
    slip = "examples/class/syntax_error/thirty_one.py"
    code = (support.ROOT / slip).read_text("utf-8")
    fixed = code.replace("for card in cards\n", "for card in cards:\n")
    files = {"class/syntax_error/thirty_one.py": code, "fixed.py": fixed}
    support.write(support.copy_kit(terminal.folder), files)


@walk("""
    $ grader grade class --roster roster.csv
    $ grader match
    Could be: Jo Lee .s3.; Jo Lee .s4.
    $ grader match 5521 --ignore
    $ grader match 5521 --undo
    $ grader match 5521 s3
    is Jo Lee .s3.
    $ grader match 5529 --new
    $ grader mark ada --points -2
    bo: 100 → 98
    $ grader mark kiwi --points -2
    bo: 98 → 96
    $ grader mark ada --undo 2 --alone
    96 → 98
    $ grader mark s4 --excuse
    $ grader term --roster roster.csv --apply
    $ grader term
    $ cat grades/term.csv
    ada,Ada Quill,98,.*\\nbo,Bo Lee,96,
    s3,Jo Lee,100,
""")
def a_term(terminal):
    names = ("Ada Quill_5520", "Jo Lee_5521", "Nia Okafor_5529")
    files = {
        f"class/{each}_assignsubmission_file/thirty_one.py": support.SOLUTION for each in names
    }
    files["roster.csv"] = (
        "id,name,team\nada,Ada Quill,kiwi\nbo,Bo Lee,kiwi\ns3,Jo Lee,\ns4,Jo Lee,\n"
    )
    support.write(support.copy_kit(terminal.folder), files)


@walk("""
    $ grader grade class --jobs 1
    $ grader similar --lab thirty-one
    $ grader similar --lab thirty-one --also last-spring.zip --also found-online/
    $ grader similar --lab thirty-one --dismiss ada bo --note "Both followed the lecture's example"
    $ grader similar --lab thirty-one --keep cy di eve --note "Sent to the instructor"
    $ cat grades/thirty-one/similarity/pairs.csv
    ada,bo,[\\d.]+,no
    cy,di,[\\d.]+,yes
    $ grader similar --lab thirty-one --reopen ada bo
    $ cat grades/thirty-one/similarity/pairs.csv
    ada,bo,[\\d.]+,yes
""")
def similar_programs(terminal):
    files = {f"class/{each}/thirty_one.py": WRONG for each in ("ada", "bo", "cy", "di", "eve")}
    files["found-online/ann/thirty_one.py"] = WRONG
    support.write(support.copy_kit(terminal.folder), files)
    packed(terminal.folder, "last-spring", {"al/thirty_one.py": WRONG})


@walk("""
    $ grader grade lab-1-submissions/ --lab thirty-one --roster roster.csv
    1 graded
    $ grader grade repositories.txt --lab thirty-one
    1 graded
    $ grader grade cs1-lab-1/ --lab thirty-one
    1 graded
    $ grader export classroom --lab thirty-one
    $ grader export gradescope --lab thirty-one
    $ grader export docker
    docker build
""")
def repositories_and_exports(terminal):
    files = {
        "lab-1-submissions/lab-1-ada/thirty_one.py": support.SOLUTION,
        "roster.csv": "id,name,github\nada,Ada Quill,ada\n",
        "repositories.txt": "lab-1-submissions/lab-1-ada\n",
    }
    clone = support.write(support.copy_kit(terminal.folder), files) / "lab-1-submissions/lab-1-ada"
    git(clone, "init")
    git(clone, "add", ".")
    git(clone, "commit", "-m", "Work")
    shutil.copytree(clone, terminal.folder / "cs1-lab-1/cs1-lab-1-ada")
    sheet = f"username,score,max_score,commit\nada,1,5,{git(clone, 'rev-parse', 'HEAD')}\n"
    support.write(terminal.folder, {"cs1-lab-1/scores.csv": sheet})


@walk("""
    $ grader serve --staff ana --staff ben &
    Ctrl-C
    $ cat grades/staff-links.csv
    ben,
    $ cd ../proxied
    $ grader serve --roster roster.csv --staff ana --staff ben --url https://labs.example.edu &
    Ctrl-C
    $ cat grades/links.csv
    https://labs.example.edu/s/
    $ cd ../local
    $ grader serve --roster roster.csv &
    Ctrl-C
    $ cat grades/links.csv
    (?P<link>http://127.0.0.1:\\S+)
    $ cd work
    $ grader submit --to LINK
    Handed in: ThirtyOne, attempt 1, for Ada Quill
""")
def the_portal(terminal):
    files = {"roster.csv": "id,name\nada,Ada Quill\n", "work/thirty_one.py": support.SOLUTION}
    for name in (terminal.folder.name, "proxied", "local"):
        support.write(support.copy_kit(terminal.folder.with_name(name)), files)
    terminal.stand_ins = {"grader serve": "grader serve --port 0 --jobs 1", "LINK": "{link}"}


@walk("""
    $ openssl req -x509 -nodes -newkey rsa:3072 -days 365 -subj /CN=course-authority \\
      -addext keyUsage=critical,keyCertSign -keyout ca.key -out ca.pem
    $ openssl req -x509 -nodes -newkey rsa:3072 -days 365 -subj /CN=course-staff \\
      -CA ca.pem -CAkey ca.key -keyout staff.key -out staff.pem
    $ dask scheduler --host 10.0.0.5 --no-dashboard &
    Scheduler at: +(?P<address>tls://127.0.0.1:\\d+)\\n
    $ dask worker tcp://10.0.0.5:8786 --nthreads 8 --no-dashboard &
    Registered to
    $ grader grade submissions.zip --cluster tcp://10.0.0.5:8786
    1 graded
    $ DASK_GRADER__WORKER_WAIT=20m grader grade submissions.zip --cluster tls://10.0.0.5:8786
    1 graded
""")
def a_cluster(terminal):
    """One cluster on loopback, with the page's own TLS settings, stands for each address."""
    pytest.importorskip("distributed")
    support.need("openssl")
    packed(
        support.copy_kit(terminal.folder), "submissions", {"ada/thirty_one.py": support.SOLUTION}
    )
    [settings] = blocks_of("docs/cluster.md", r"```yaml\n(distributed:.*?)```")
    settings = settings.replace("/home/ta/tls", str(terminal.folder))
    terminal.env["DASK_CONFIG"] = str(support.write(terminal.logs, {"tls.yaml": settings}))
    terminal.stand_ins = {
        "--host 10.0.0.5": "--port 0 --protocol tls",
        "--no-dashboard": "--no-dashboard --host 127.0.0.1 --dashboard-address 127.0.0.1:0",
        "--nthreads 8": "--nthreads 1 --no-nanny",
        "tcp://10.0.0.5:8786": "{address}",
        "tls://10.0.0.5:8786": "{address}",
    }


@walk("""
    $ grader --help
    for TAs
    $ python -m grader.authoring.rubric_schema > docs/rubric.schema.json
    $ python -m json.tool docs/rubric.schema.json
    $ python benchmarks/run.py
    Isolation adds
    $ python benchmarks/rush.py
    exactly once: +yes
""")
def the_developers_tools(terminal):
    """The benchmarks are cut down to a moment's work, for which no peer is installed."""
    (terminal.folder / "docs").mkdir()
    terminal.stand_ins = {
        "benchmarks/": f"{support.ROOT}/benchmarks/",
        "/run.py": "/run.py isolation --scale 0.01 --repeats 1 --jobs 1",
        "/rush.py": "/rush.py --students 1 --seconds 1 --jobs 1",
    }


@pytest.mark.parametrize("set_up", WALKS, ids=lambda set_up: set_up.__name__)
def test_walk(set_up, tmp_path):
    terminal = Terminal(tmp_path / "kit", tmp_path / "logs")
    terminal.folder.mkdir()
    terminal.logs.mkdir()
    set_up(terminal)
    terminal.play(WALKS[set_up])


def walked():
    return {step.command for each in WALKS.values() for step in steps_of(each)}


@pytest.mark.core
def test_every_command_in_a_block_is_run_word_for_word():
    script = (support.ROOT / ".ci/run").read_text("utf-8")
    assert [each for each in RUN_BY_CI if each not in script] == []
    excused = {*RUN_BY_CI, *(command for each in NOT_RUN.values() for command in each)}
    shown = {each: pages.name_of(page) for page in pages.PAGES for each in pages.commands(page)}
    assert [f"{shown[each]}: {each}" for each in shown.keys() - walked() - excused] == []
    assert excused <= shown.keys()


@pytest.mark.core
def test_every_command_in_a_sentence_is_run_with_those_options():
    gists = [pages.gist(each) for each in walked() if each.startswith("grader ")]
    not_run = [
        f"{pages.name_of(page)}: {span}"
        for page in pages.PAGES
        for span in pages.spans(page)
        if span.startswith("grader ") and not any(pages.gist(span) <= each for each in gists)
    ]
    assert not_run == []
