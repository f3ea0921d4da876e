"""A mark depends on the work and the kit, and not on a word in the code or on the machine."""

import json
import os
import shutil
import subprocess

import pytest
import support

from grader.engine.pipeline import Grader
from grader.kit.load import load_kit

ROUNDS = {
    "a.py": "print(f'{float(input()):.2f}')",
    "A.java": """public class A { public static void main(String[] x) {
      System.out.printf("%.2f", new java.util.Scanner(System.in).nextDouble()); } }""",
}
C = "#include <stdio.h>\n%s\nint main(int count, char **words) { %s }"


def verdicts(outcome):
    return [each.verdict for each in outcome.checks]


def test_a_check_that_the_reference_in_that_language_fails_costs_nothing(outcome_of):
    kit = {f"reference/lab/{name}": code for name, code in ROUNDS.items()}
    languages = {"python": "a.py", "java": "A.java"}
    cases = "- {input: '3'}\n- {input: '2.675'}"  # Java rounds this one up, and Python down
    java = outcome_of({"A.java": ROUNDS["A.java"]}, cases, kit, languages=languages)
    assert verdicts(java) == ["passed", "passed", "error"]
    python = outcome_of({"a.py": "print('3.00')"}, cases, kit, languages=languages)
    assert verdicts(python) == ["passed", "passed", "failed"]


def test_work_is_not_charged_for_a_build_that_the_reference_fails(outcome_of):
    code = C % ("#include <course.h>", 'printf("%d", FOUR);')
    kit = {"reference/lab/a.c": code, "student_template/lab/course.h": "#define FOUR 4"}
    built = outcome_of({"a.c": code}, kit=kit, support=["course.h"]).checks[0]
    assert built.verdict == "error"
    assert "reference/lab/a.c:2: the reference does not build" in built.failure.message
    mended = outcome_of({"a.c": code}, kit=kit, flags="-I.", support=["course.h"])
    assert verdicts(mended) == ["passed", "passed"]


def test_the_reference_proves_nothing_with_data_that_students_lack(outcome_of):
    code = "print(open('four.txt').read())"
    kit = {"reference/lab/a.py": code, "reference/lab/four.txt": "4"}
    assert verdicts(outcome_of({"a.py": code}, kit=kit)) == ["passed", "error"]


def test_a_structure_rule_that_the_reference_breaks_costs_nothing(outcome_of):
    kit = {"reference/lab/a.py": "print(4)"}
    outcome = outcome_of(
        {"a.py": "print(4)"}, kit=kit, structure={"card": {"title": "A card", "type": "card"}}
    )
    assert verdicts(outcome) == ["passed", "error", "passed"]


def test_a_program_has_the_same_name_on_every_run(outcome_of):
    work = {"echoer.c": C % ("", "puts(words[0]);")}
    assert verdicts(outcome_of(work, "- {output: ./echoer}")) == ["passed", "passed"]


def test_a_broken_file_that_only_shares_a_name_is_not_built(outcome_of):
    work = {"a.c": C % ("", 'int total = 4; printf("%d", total);'), "old.c": "int total() { oops }"}
    outcome = outcome_of(work)
    assert verdicts(outcome) == ["passed", "passed"]
    assert "old.c does not compile" in str(outcome.notes)


def test_a_broken_file_that_only_the_tests_need_is_blamed(outcome_of):
    work = {"A.java": "class A {}", "Bank.java": "class Bank { int f() { return; } }"}
    built = outcome_of(work, "- {call: Bank().f(), returns: 1}", functions=["Bank.f() -> int"])
    assert built.checks[0].failure.frames[0].file == "Bank.java"
    assert "does not compile" in built.checks[0].failure.message


def test_a_pause_at_the_end_is_told_by_what_it_does(outcome_of):
    paused = outcome_of({"a.py": "print(int(input()) + 1)\ninput(str(\n  ''))"})
    assert verdicts(paused) == ["passed", "passed"]


def test_a_program_keeps_the_real_clock_unless_it_seeds_a_generator(outcome_of):
    year = 'time_t now = time(0); printf("%d", gmtime(&now)->tm_year + 1900); // srand'
    work = {"a.c": C % ("#include <time.h>\nint search_engine;", year + "\n")}
    now = subprocess.run(["date", "-u", "+%Y"], capture_output=True, text=True).stdout.strip()
    assert verdicts(outcome_of(work, f"- {{output: {now}}}")) == ["passed", "passed"]


@pytest.mark.parametrize("flags, expected", [([], "-1 1"), (["-funsigned-char"], "255 1")])
def test_a_compilers_defaults_do_not_count(make_lab, grade, monkeypatch, tmp_path, flags, expected):
    """This compiler has the `char` of ARM, and a standard without `typeof`."""
    test = f"def test_run(student): assert student.run().stdout == {expected!r}"
    lab = make_lab("c", test, flags=flags)
    script = f'#!/bin/sh\nexec {shutil.which("gcc")} -funsigned-char -std=c99 "$@"\n'
    (support.write(tmp_path, {"gcc": script}) / "gcc").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    code = C % ("typedef enum { false, true } bool;", "%s")
    code %= 'typeof(1) n = abs(-1); printf("%d %d", (char) 255, n);'
    with Grader(portable=True, shortcuts=False) as grader:
        assert grade(lab, code, grader) == {}


def test_a_new_lab_names_a_standard(tmp_path):
    support.grader("new", "fare", "--language", "c", "--language", "cpp", cwd=tmp_path)
    languages = load_kit(tmp_path / "rubric.yaml").lab("fare").languages
    assert [each.flags for each in languages.values()] == [("-std=gnu17",), ("-std=gnu++17",)]


@pytest.mark.parametrize(
    "code",
    [
        "public class A { void main() { System.out.println(4); } }",
        "void main() { IO.println(Integer.parseInt(IO.readln()) + 1); }",
        "public class A extends B {} class B { public static void main(String[] x) { "
        "System.out.println(4); } }",
    ],
)
def test_any_main_that_java_runs_is_run(outcome_of, tmp_path, code):
    """The first two need JDK 25."""
    support.write(tmp_path, {"A.java": code})
    command = f"{support.need('javac')} -J-XX:TieredStopAtLevel=1 A.java && java A"
    plain = subprocess.run(
        command, shell=True, cwd=tmp_path, input="3\n", capture_output=True, text=True
    )
    outcome = outcome_of({"A.java": code})
    assert (set(verdicts(outcome)) == {"passed"}, outcome.review) == (plain.stdout == "4\n", "")


def test_spoilt_files_in_the_build_cache_are_made_again(make_lab, grade, monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    lab = make_lab("cpp", "def test_run(student): student.run()")
    code = "#include <vector>\nint main() { return std::vector<int>().size(); }"
    with Grader() as grader:
        assert grade(lab, code, grader) == grade(lab, code, grader) == {}
    (header,) = tmp_path.rglob("*.gch")
    os.truncate(header, header.stat().st_size // 2)
    for made in tmp_path.rglob("*.o"):
        made.write_bytes(bytes(made.stat().st_size))
    with Grader() as grader:
        assert grade(lab, code, grader) == {}


@pytest.mark.core
def test_a_flood_is_graded_on_a_machine_without_pidfds(make_lab, grade, monkeypatch):
    monkeypatch.setattr("grader.sandbox.linux_job._PIDFD_OPEN", -1)
    tests = "def test_call(student): student.f()\ndef test_run(student): student.run()"
    code = "def f():\n  while True: print('x' * 99)\nif __name__ == '__main__': f()"
    assert [each.kind for each in grade(make_lab("python", tests), code).values()] == ["output"] * 2


def test_a_grader_that_may_not_read_a_jobs_memory_has_the_launcher_do_it(outcome_of, monkeypatch):
    """As under Yama, where only an ancestor may."""
    real_open = os.open

    def open_as_no_ancestor(path, *rest, **named):
        if str(path).endswith(("/mem", "/syscall")):
            raise PermissionError
        return real_open(path, *rest, **named)

    monkeypatch.setattr(os, "open", open_as_no_ancestor)
    code = "import os\nos.chmod('a.py', 0o700)\n"
    code += "print(open('/dev/stdin').readline().strip(), os.access('a.py', os.X_OK))"
    test = "def test_talk(student):\n  assert student.start_dialogue().answer(3) == '3 True'"
    outcome = outcome_of({"a.py": code}, "", {"reference/lab/test_it.py": test})
    assert verdicts(outcome) == ["passed", "passed"]


LEAVES = {
    "a static field": "count++; return count;",
    "a property": 'return System.setProperty("left", "x") == null ? 1 : 2;',
    "the locale": "boolean was = Locale.getDefault().equals(Locale.US);"
    "Locale.setDefault(Locale.GERMANY); return was ? 1 : 2;",
    "the time zone": "int was = TimeZone.getDefault().getRawOffset();"
    'TimeZone.setDefault(TimeZone.getTimeZone("Asia/Tokyo")); return 1 + was;',
    "the streams": 'System.out.print("x"); boolean broken = System.out.checkError();'
    "System.out.close(); System.setIn(null); return broken ? 2 : 1;",
    "an interrupt": "boolean was = Thread.interrupted(); Thread.currentThread().interrupt();"
    "return was ? 2 : 1;",
    "a thread": "new Timer(); return 1;",
    "a file": 'new java.io.PrintWriter("f" + n).close();'
    'return new java.io.File(".").list().length;',
    "memory": "held = new byte[30 << 20]; return 1;",
    "random numbers": "return new Random().nextInt(1 << 30) == 0 ? 2 : 1;",
}


def test_a_java_check_meets_nothing_that_an_earlier_one_left(outcome_of):
    methods = [
        f"static int f{number}(int n) throws Exception {{ {body} }}"
        for number, body in enumerate(LEAVES.values())
    ]
    code = "import java.util.*; class A { static int count; static byte[] held;"
    code += "".join(methods) + "}"
    cases = [
        {"name": f"{what} {turn}", "call": f"f{number}({turn})", "returns": 1}
        for number, what in enumerate(LEAVES)
        for turn in range(2)
    ]
    functions = [f"f{number}(n: int) -> int" for number in range(len(LEAVES))]
    limits = {"memory_mb": 64, "processes": 1}
    outcome = outcome_of({"A.java": code}, json.dumps(cases), functions=functions, limits=limits)
    assert [each.check.title for each in outcome.checks if each.failure] == []


def test_plain_java_checks_share_a_jvm(outcome_of, shared_grader, monkeypatch):
    started, start = [], shared_grader.runner.start

    def counted(spec):
        started.append(spec)
        assert sum("labgrader.Server" in each.argv for each in started) <= 1
        return start(spec)

    monkeypatch.setattr(shared_grader.runner, "start", counted)
    body = 'return (int) java.util.Arrays.stream("a b".split(" ")).map(s -> s + n).count();'
    work = {"A.java": f"class A {{ static int f(int n) {{ {body} }} }}"}
    cases = "".join(f"- {{call: f({n}), returns: 2}}\n" for n in range(5))
    assert set(verdicts(outcome_of(work, cases, functions=["f(n: int) -> int"]))) == {"passed"}
