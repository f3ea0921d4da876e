"""Right work gets its mark, the same one every time. Where we may be to blame, staff decide."""

import os
import subprocess

import pytest
import support

ADD = "print(int(input()) + 1)\n"
ONE_CASE = "- {input: 3, output: 4}"
JAVA = "import java.util.*;\npublic class A {\n%s\n}"
JAVA_MAIN = JAVA % "public static void main(String[] x) throws Exception { %s }"
JAVA_HANDLED = JAVA_MAIN % (
    "var LOOPBACK = java.net.InetAddress.getLoopbackAddress(); try { %s; } catch (Exception e) {}"
)
HANDLED = "import os\ntry: %s\nexcept OSError: print(0)"


def failures(outcome):
    return [result.failure for result in outcome.checks if result.failure]


def is_right(outcome):
    assert (failures(outcome), outcome.review) == ([], "")
    return len(outcome.checks) > 1


@pytest.mark.parametrize(
    "work, refused",
    [
        ({"a.py": "import socket; socket.socket().bind(('127.0.0.1', 0))"}, "use the network"),
        ({"a.py": "import os; os.system('echo 4')"}, "start another program"),
        ({"a.py": "import os; os.symlink('a.py', 'b')"}, "make links"),
        ({"a.py": "import ctypes; ctypes.CDLL(None).shmget(0, 0, 0)"}, "share memory"),
        ({"a.py": "open('OUTSIDE/secret').read()"}, "files outside"),
        ({"a.py": "import tkinter; tkinter.Tk()"}, "open a window"),
        ({"a.c": '#include <stdio.h>\nint main() { fopen("OUTSIDE/x", "w"); }'}, "files outside"),
        ({"A.java": JAVA_MAIN % "System.console().readLine();"}, "use a terminal"),
        # These handle the refusal.
        ({"a.py": HANDLED % "open('OUTSIDE/secret')"}, "files outside"),
        ({"a.py": HANDLED % "os.listdir('OUTSIDE')"}, "files outside"),
        ({"a.py": HANDLED % "os.chmod('OUTSIDE/secret', 0o600)"}, "files outside"),
        ({"a.py": HANDLED % "os.utime('OUTSIDE/secret', (1, 1))"}, "files outside"),
        ({"a.py": HANDLED % "os.truncate('OUTSIDE/secret', 0)"}, "files outside"),
        ({"a.py": HANDLED % "open('x', 'w'); os.rename('x', 'OUTSIDE/x')"}, "files outside"),
        ({"a.py": HANDLED % "os.setpgid(0, 0)"}, "request of the system"),
        ({"a.c": '#include <stdio.h>\nint main() { fopen("OUTSIDE/secret", "r"); }'}, "outside"),
        ({"A.java": JAVA_HANDLED % 'new java.io.FileReader("OUTSIDE/secret")'}, "files outside"),
        ({"A.java": JAVA_HANDLED % "new java.net.ServerSocket(0, 1, LOOPBACK)"}, "the network"),
        (
            {"a.c": '#include <locale.h>\nint main() { setlocale(LC_ALL, "xx_YY.UTF-8"); }'},
            "locale",
        ),
        ({"a.py": "import locale; locale.setlocale(locale.LC_ALL, 'xx_YY')"}, "locale"),
        (
            {"a.py": "import locale; locale.setlocale(locale.LC_ALL, ''); locale.currency(4)"},
            "locale",
        ),
    ],
)
def test_a_refusal_is_named_and_goes_to_review(outcome_of, tmp_path, work, refused):
    (tmp_path / "secret").write_text("4")
    before = (tmp_path / "secret").stat()
    outcome = outcome_of({k: text.replace("OUTSIDE", str(tmp_path)) for k, text in work.items()})
    assert refused in outcome.review
    assert refused in failures(outcome)[0].remedy
    assert [path.name for path in tmp_path.iterdir()] == ["secret"]
    assert (tmp_path / "secret").stat().st_ctime_ns == before.st_ctime_ns


@pytest.mark.parametrize("expected, is_unsure", [("1,234", True), ("1,235", False)])
def test_the_users_own_locale_is_in_doubt_only_where_punctuation_differs(
    outcome_of, expected, is_unsure
):
    work = {"a.py": "import locale; locale.setlocale(locale.LC_ALL, ''); print(f'{1234:n}')"}
    assert ("locale" in outcome_of(work, f"- {{output: '{expected}'}}").review) == is_unsure


def test_a_mode_binds_whoever_grades(outcome_of):
    code = "import os\nopen('x', 'w'); os.chmod('x', 0)\n"
    assert is_right(outcome_of({"a.py": code + "try: open('x')\nexcept PermissionError: print(4)"}))


def test_shared_memory_is_a_jobs_own_and_counts_as_disk(outcome_of):
    name = f"/dev/shm/labgrader-test-{os.getpid()}"
    assert is_right(outcome_of({"a.py": f"open({name!r}, 'x'); print(4)"}))
    assert is_right(outcome_of({"a.py": f"open({name!r}, 'x'); print(4)"}))
    assert not os.path.exists(name)
    hoards = f"""import ctypes, os
for n in range(6):
  fd = os.open({name!r}, os.O_CREAT | os.O_RDWR); os.unlink({name!r}); os.write(fd, bytes(2**19))
  ctypes.CDLL(None).mmap(None, 1, 1, 1, fd, 0); os.close(fd)
__import__('time').sleep(1)"""
    assert "1 MB" in failures(outcome_of({"a.py": hoards}, limits={"disk_mb": 1}))[0].message


@pytest.mark.parametrize(
    "work",
    [
        {"a.py": "import os; os.system('cls'); os.system('clear'); print(5)"},
        {"a.py": "raise PermissionError('Permission denied')"},
        {"a.py": "open('/Users/me/Desktop/out.txt', 'w')"},
        {"A.java": JAVA_MAIN % 'java.nio.file.Files.exists(java.nio.file.Path.of("x"));'},
        {"A.java": JAVA_MAIN % 'java.nio.file.Files.writeString(java.nio.file.Path.of("x"), "");'},
        {"a.py": "import socket, os; socket.socket(); os.path.exists('/etc/passwd')"},
    ],
)
def test_a_fault_of_the_students_own_needs_no_review(outcome_of, work):
    outcome = outcome_of(work)
    assert (len(failures(outcome)), outcome.review) == (1, "")


def test_a_refusal_that_costs_nothing_needs_no_review(outcome_of):
    assert is_right(outcome_of({"a.py": "import os; os.system('true')\n" + ADD}))


@pytest.mark.parametrize("spelt", ["Data\\\\One.TXT", "./data/ONE.txt"])
def test_a_file_is_found_as_windows_finds_it(outcome_of, spelt):
    assert is_right(outcome_of({"a.py": f"print(open('{spelt}').read())", "data/one.txt": "4"}))


def test_another_attempt_lends_no_files(outcome_of):
    outcome = outcome_of({"new/a.py": "from old import b", "old/a (1).py": "", "old/b.py": ADD})
    assert "No module named" in failures(outcome)[0].message


@pytest.mark.parametrize(
    "bulk", [{f"{n}.txt": "x" for n in range(300)}, {"b1": "x" * 2**22, "b2": "x" * 2**22}]
)
def test_code_is_taken_first_and_what_is_left_out_is_named(outcome_of, bulk):
    work = {"a.py": "import zz", "zz.py": "print(open('zzz.txt').read())", "zzz.txt": "4"} | bulk
    right = outcome_of(work)
    assert is_right(right)
    assert right.notes[0].startswith("Left out: ")
    assert "left out" in outcome_of(work | {"zzz.txt": "5"}).review


def test_a_failure_beside_a_file_too_large_to_take_in_goes_to_review(tmp_path):
    files = {"rubric.yaml": "labs: {lab: {points: 10, languages: {python: a.py}}}"}
    files |= {"reference/lab/cases.yaml": ONE_CASE, "class/right/a.py": ADD}
    files |= {"class/reads/a.py": "print(open('big').read(1))"}
    big = {f"class/{name}/big": b"4" * (2**23 + 1) for name in ("right", "reads")}
    support.grader("grade", "class", "--jobs", "1", cwd=support.write(tmp_path, files | big))
    rows = support.grades(tmp_path / "grades/lab")
    assert (rows["right"]["status"], rows["reads"]["status"]) == ("graded", "needs-review")


@pytest.mark.parametrize(
    "own, given",
    [("package lab;", ""), ("", "package lab;"), ("package a; import b.I;", "")],
)
def test_a_support_file_joins_the_students_package(outcome_of, own, given):
    work = {"A.java": own + " public class A implements I { public int f() { return 1; } }"}
    kit = {"student_template/lab/I.java": given + " public interface I { int f(); }"}
    settings = {"support": ["I.java"], "functions": ["A.f() -> int"]}
    assert is_right(outcome_of(work, "- {call: A().f(), returns: 1}", kit, **settings))


def test_each_of_two_scanners_gets_its_line_whatever_else_the_program_calls(outcome_of):
    ask = "new Scanner(System.in).nextInt()"
    others = 'available(); new java.io.StringReader("").ready();'
    main = f"public static void main(String[] x) throws Exception {{ {others} "
    main += f"System.out.println({ask} + {ask}); }} static void available() {{}}"
    assert is_right(outcome_of({"A.java": JAVA % main}, "- {input: [3, 4], output: 7}"))
    method = {"A.java": JAVA % f"static int f() {{ return {ask} + {ask}; }}"}
    case = "- {call: f(), input: [3, 4], returns: 7}"
    assert is_right(outcome_of(method, case, functions=["f() -> int"]))


@pytest.mark.parametrize(
    "reading",
    [
        "open('/dev/stdin').readline()",
        "os.read(os.dup(0), 9)",
        "select.select([0], [], []) and input()",
        "(lambda p: p.register(0, select.POLLIN) or p.poll())(select.poll()) and input()",
        "(lambda p: p.register(0, select.EPOLLIN) or p.poll())(select.epoll()) and input()",
    ],
)
def test_a_dialogue_sees_every_way_to_wait_for_input(outcome_of, reading):
    # It first waits for something else, which must not be taken for its turn to listen.
    code = "import os, select\nselect.select([os.pipe()[0]], [], [], 0.12)\n"
    code += f"print('n?')\nprint(int({reading}) + 1)"
    test = "def test_talk(student):\n  talk = student.start_dialogue()\n"
    test += "  assert (talk.said, talk.answer(3)) == ('n?', '4')"
    assert is_right(outcome_of({"a.py": code}, "", {"reference/lab/test_it.py": test}))


def test_a_function_may_read_descriptor_0(outcome_of):
    work = {"a.py": "def f(): return open(0).read()"}
    assert is_right(outcome_of(work, '- {call: f(), input: [a], returns: "a\\n"}'))


@pytest.mark.parametrize("head, flags", [("void main(void)", ""), ("main()", "-ansi")])
def test_a_main_without_an_exit_code_is_not_judged_on_one(outcome_of, head, flags):
    code = "#include <stdio.h>\n#include <stdlib.h>\n%s { if (getchar() == 'x') exit(2); puts(\"4\"); }"  # noqa: E501
    outcome = outcome_of({"a.c": code % head}, ONE_CASE + "\n- {input: x, exit: 2}", flags=flags)
    assert is_right(outcome)
    assert ("void main" in str(outcome.notes)) == head.startswith("void")


@pytest.mark.parametrize(
    "work",
    [
        {"a.c": "long long f(int n) { return n ? n + f(n - 1) : 0; }"},
        {"a.cpp": "long long f(int n) { return n ? n + f(n - 1) : 0; }"},
        {"A.java": JAVA % "static long f(int n) { return n > 0 ? n + f(n - 1) : 0; }"},
        {"a.py": "def f(n): return n and n + f(n - 1)"},
    ],
)
def test_stack_mb_allows_deep_recursion(outcome_of, work):
    case, declared = "- {call: f(400000), returns: 80000200000}", ["f(n: int) -> long"]
    limits = {"stack_mb": 256, "cpu_seconds": 5}
    assert is_right(outcome_of(work, case, functions=declared, limits=limits))
    if "a.c" in work:
        assert "stack" in failures(outcome_of(work, case, functions=declared))[0].message


@pytest.mark.parametrize(
    "work",
    [
        {
            "a.py": "import random as r, secrets, time, uuid\nclass B:\n"
            "  def __init__(s, v): s.v = v\nr.seed()\n"
            "print([b.v for b in {B(n) for n in range(30)}], {(None, n) for n in range(9)})\n"
            "print(r.random(), r.Random().random(), r.Random(time.time_ns()).random())\n"
            "print(secrets.token_hex(), uuid.uuid4())"
        },
        {
            "a.cpp": "#include <random>\n#include <ctime>\n#include <cstdio>\n#include <unistd.h>\n"
            "int main() { srand(time(0) ^ getpid()); std::random_device d;\n"
            'printf("%d %u %ld", rand(), d(), (long) time(0)); }'
        },
        {
            "A.java": JAVA_MAIN
            % (
                "var l = new ArrayList<>(List.of(1, 2, 3, 4, 5, 6));"
                'Collections.shuffle(l); System.out.println(l + " " + Math.random()'
                "+ new Random().nextInt() + new Object() + new Random(System.nanoTime()).nextInt()"
                "+ ((java.util.function.DoubleSupplier) Math::random).getAsDouble());"
            )
        },
    ],
)
def test_unseeded_generators_and_addresses_act_alike_every_time(outcome_of, work):
    first, second = (failures(outcome_of(work))[0] for _ in range(2))
    assert len(first.actual) > 20
    assert first.actual == second.actual


def test_a_compiled_programs_addresses_are_fixed(outcome_of):
    if subprocess.run([support.need("setarch"), "-R", "true"], capture_output=True).returncode:
        pytest.skip("this machine does not let addresses be fixed")
    work = {
        "a.c": '#include <stdio.h>\nint main() { int n; printf("%ld", (long) &n + (long) main); }'
    }
    first, second = (failures(outcome_of(work))[0] for _ in range(2))
    assert int(first.actual) == int(second.actual)


@pytest.mark.parametrize("pick", ["random.Random().choice(xs)", "[*{B(x) for x in xs}][0].v"])
def test_a_guess_gets_one_mark_every_time_and_not_all_of_it(outcome_of, pick):
    code = f"import random\nclass B:\n  def __init__(s, v): s.v = v\ndef f(xs): return {pick}"
    cases = "".join(f"- {{call: 'f([{n}, 99])', returns: {n}}}\n" for n in range(12))
    first, second = (outcome_of({"a.py": code}, cases) for _ in range(2))
    assert first.checks == second.checks
    assert 0 < len(failures(first)) < 12


@pytest.mark.parametrize(
    "work",
    [
        {"a.py": "from time import time_ns as t; print(t() // 1000 % 2)"},
        {"a.py": "from datetime import datetime as d; print(d.today().microsecond % 2)"},
        {"a.py": "from datetime import datetime as d; n = d.now; print(n().microsecond % 2)"},
        {
            "a.c": "#include <stdio.h>\n#include <unistd.h>\n#include <sys/time.h>\n"
            "#define SPLIT fork\n"
            "int main() { struct timeval t; gettimeofday(&t, 0);\n"
            'if (SPLIT()) printf("%d", (int) t.tv_usec % 2); }'
        },
    ],
)
def test_work_whose_verdicts_still_vary_goes_to_review(outcome_of, work):
    cases = "".join(f"- {{input: {n}, output: 1}}\n" for n in range(16))
    assert "does not act alike" in outcome_of(work, cases).review


def test_java_whose_verdicts_still_vary_goes_to_review(outcome_of):
    work = {"A.java": JAVA % "static int f(int n) { return new SplittableRandom().nextInt(2); }"}
    cases = "".join(f"- {{call: f({n}), returns: 1}}\n" for n in range(16))
    assert "does not act alike" in outcome_of(work, cases, functions=["f(n: int) -> int"]).review


@pytest.mark.parametrize(
    "code, is_doubtful",
    [
        ("import time; time.monotonic(); print(5)", True),
        ("import time; time.monotonic(); print(4)", False),
        ("def time(): pass  # threading\ntime(); import logging; logging.info('now()')", False),
    ],
)
def test_a_failure_that_may_be_due_to_load_is_graded_again_alone(outcome_of, code, is_doubtful):
    assert outcome_of({"a.py": code}).doubtful == is_doubtful


@pytest.mark.parametrize(
    "trial",
    [
        "n = int(input('n? '))\nm = n + 1\nprint(f(m))",
        "while True:\n  try: print(f(int(input()))); break\n  except: pass",
        "exit()",
        "import unittest\nunittest.main()",
        "import sys\nprint(f(sys.argv[1]))",
        "from sys import argv as words\nprogram, n = words",
        "def main(): input()\nmain()\nx = input()",
    ],
)
def test_functions_are_graded_around_lines_that_need_a_user(outcome_of, trial):
    code = f"def f(n): return g(n)\n{trial}\nONE = 1\ndef g(n): return n + ONE\n"
    for declared in ([], ["f"]):
        cases = "- {call: f(1), returns: 2}\n- {call: f(2), returns: 3}"
        outcome = outcome_of({"a.py": code}, cases, functions=declared)
        assert is_right(outcome)
        assert '__name__ == "__main__"' in outcome.notes[0]


def test_a_helper_module_may_need_a_user_too(outcome_of):
    work = {"a.py": "from b import f\nexit()", "b.py": "def f(n): return n + 1\nf(int(input()))"}
    outcome = outcome_of(work, "- {call: f(1), returns: 2}\n- {call: f(2), returns: 3}")
    assert is_right(outcome)
    assert outcome.notes[0].startswith("Line 2 of b.py")


def test_threads_still_fit_beside_a_large_stack(outcome_of):
    code = """#include <pthread.h>\n#include <stdio.h>\nvoid *t(void *a) { return a; }
    int main() { pthread_t p; int n = 0; while (n < 4 && !pthread_create(&p, 0, t, 0)) n++;
    printf("%d", n); }"""
    assert is_right(outcome_of({"a.c": code}, limits={"stack_mb": 128}))


@pytest.mark.parametrize(
    "code, builds",
    [
        ("int f(void) { int n; return n; }", False),
        (
            "int g(int *p) { return *p; }\nint f(void) { int n; if (g(&n)) return n; return 1; }",
            None,
        ),
        ("static const int unused = 1;\nint f(void) { return 1; }", False),
        ("int f(void) { switch (1) { int n; case 1: n = 1; return n; } return 0; }", True),
    ],
)
def test_under_werror_it_builds_exactly_when_the_courses_command_does(
    outcome_of, tmp_path, code, builds
):
    (tmp_path / "a.c").write_text(code)
    command = [support.need("gcc"), "-Wall", "-Werror", "-O1", "-c", "a.c"]
    plain = subprocess.run(command, cwd=tmp_path, capture_output=True).returncode == 0
    settings = {"flags": command[1:4], "functions": ["f() -> int"]}
    outcome = outcome_of({"a.c": code}, "- {call: f(), returns: 1}", **settings)
    assert (outcome.checks[0].verdict == "passed") == plain
    assert builds in (None, plain)


@pytest.mark.parametrize(
    "code, passes",
    [
        ("input('From 1 to 10: '); input(); print('no idea')", False),
        ("print('From 1 to 10'); input(); input(); print('no idea')", False),
        ("input(); print('Enter 1 to 10.'); input(); print('no idea')", False),
        ("input('From 1 to 10: '); input('Again: '); print('It is 10')", True),
        ("input(); print('It is 10'); input('Again? ')", True),
    ],
)
def test_a_prompt_is_no_answer(outcome_of, code, passes):
    kit = {"reference/lab/a.py": "input(); input(); print(10)"}
    outcome = outcome_of({"a.py": code}, "- {input: [5, 5], output: 10, compare: contains}", kit)
    assert (not failures(outcome)) == passes


def test_a_case_may_still_ask_for_a_prompt(outcome_of):
    code = "print('So', input('Your name, please: '))"
    case = "- {input: Al, output: [Your name, Al], compare: contains}"
    assert is_right(outcome_of({"a.py": code}, case, {"reference/lab/a.py": code}))


@pytest.mark.parametrize(
    "printed, option, passes",
    [("1001 0.5", "false", True), ("1001 0.5", "true", False), ("1000.0 0.5004", "true", True)],
)
def test_exact_integers_keeps_a_tolerance_off_whole_numbers(outcome_of, printed, option, passes):
    case = f"- {{input: x, output: 1000 0.5, tolerance: 0.001, exact_integers: {option}}}"
    assert (not failures(outcome_of({"a.py": f"print('{printed}')"}, case))) == passes


def test_a_public_case_obeys_its_own_reveal(tmp_path):
    files = {"rubric.yaml": "labs: {lab: {points: 10, languages: {python: a.py}}}"}
    files |= {"reference/lab/a.py": "def f(): return 4242", "class/s/a.py": "def f(): return 0"}
    case = "- {call: f(), returns: 4242, reveal: hint, hint: Think again.}"
    support.write(tmp_path, files | {"student_template/lab/cases.yaml": case})
    support.grader("grade", "class", "--jobs", "1", cwd=tmp_path)
    page = (tmp_path / "grades/lab/reports/s.html").read_text()
    assert "Think again." in page
    assert "4242" not in page
