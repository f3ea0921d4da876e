"""One set of tests, and a solution in each language."""

import pytest

from grader.core.errors import KitError

FUNCTIONS = [
    "half(x: float) -> float",
    "opposite(x: long) -> long",
    "odd(x: int) -> bool",
    "pick(words: list[str], first: bool) -> str",
    "twice(values: list[int]) -> None",
    "sums(rows: list[list[float]]) -> list[float]",
    "tick() -> int",
    "ask() -> int",
    "risky(n: int) -> int",
]
TESTS = """
def test_numbers(student):
  for x in (0.1, 1e-310, -1.7e308, math.inf):
    assert student.half(x) == x / 2
  assert math.isnan(student.half(math.nan))
  assert student.opposite(2**63 - 1) == 1 - 2**63
  assert student.odd(-2**31) is False and student.odd(x=7) is True

def test_text(student):
  assert student.pick(["né ♥", ""], True) == "né ♥"
  assert student.pick(["a", ""], False) == ""

@bugs
def test_lists(student):
  values = [1, -2]
  assert student.twice(values) is None
  assert values == [2, -4]
  assert student.printed == "done"
  assert student.sums([[1, 2.5], [], [4.0]]) == [3.5, 0.0, 4.0]
  assert student.sums([]) == []

@pytest.mark.parametrize("again", range(3))
def test_fresh_state(student, again):
  assert [student.tick(), student.tick()] == [1, 2]

def test_input(student):
  for number in (4, 5):
    student.feed(f"{number}")
    assert student.ask() == number

def test_chatty(student, reference):
  compare(student, reference, "risky", range(10, 2210))

@pytest.mark.parametrize("n", [1, 2, 3, 4, 5])
def test_trouble(student, reference, n):
  compare(student, reference, "risky", [*range(10, 500), n, 20], valid=lambda n: False)
"""
REFERENCE = "".join(
    f"def {each.partition('(')[0]}(*given): return given[0]\n" for each in FUNCTIONS
)
SOLUTIONS = {
    "c": r"""
        #include <stdio.h>
        #include <stdlib.h>
        int read, poll;
        int write(void) { return 0; }
        double half(double x) { return x / 2; }
        long opposite(long x) { return -x; }
        int odd(int x) { return x & 1; }
        const char *pick(const char *words[], int n, int first) { return words[first ? 0 : n - 1]; }
        void twice(int values[], int n) { while (n--) values[n] *= 2; printf("done"); }
        double *sums(double **rows, int n, int *lengths, int *length) {
          double *all = calloc(*length = n, sizeof *all);
          for (int i = 0; i < n; i++) for (int j = 0; j < lengths[i]; j++) all[i] += rows[i][j];
          return all;
        }
        static int tick(void) { static int count; return ++count; }
        int ask(void) { int n = 0; scanf("%d", &n); return n; }
        int risky(int n) {
          printf("%1000d\n", n);
          for (int i = 0; n == 1 && i < 1000; i++) printf("%1000d\n", n);
          for (long i = 0; n == 2 && i < 4000000000; i++) {}
          if (n == 3) exit(3);
          if (n == 4) return *(int *)0;
          if (n == 5) return *(char *)malloc(200 << 20) = 5;
          return n;
        }
        int main(void) { puts("never"); }
    """,
    "cpp": r"""
        #include <iostream>
        #include <vector>
        using namespace std;
        #define T 7
        #define value 8
        struct Early { Early() { cout << "static" << endl; } } early;
        double half(double x) { return x / 2; }
        long long opposite(long long x);
        bool odd(int x) { return x & 1; }
        string pick(const vector<string> &words, bool first) { return words[!first]; }
        string pick(int, bool) { return "overload"; }
        void twice(vector<int> &values) { for (int &v : values) v *= 2; cout << "done"; }
        vector<double> sums(vector<vector<double>> rows) {
          vector<double> all;
          for (auto &row : rows) { all.push_back(0); for (double x : row) all.back() += x; }
          return all;
        }
        int tick() { static int count; return ++count; }
        int ask() { int n = 0; cin >> n; return n; }
        int risky(int n) {
          cout << string(1000, 'x') << endl;
          for (int i = 0; n == 1 && i < 1000; i++) cout << string(1000, 'x');
          for (long i = 0; n == 2 && i < 4000000000; i++) {}
          if (n == 3) exit(3);
          if (n == 4) return *(int *)0;
          if (n == 5) return vector<char>(200 << 20, 5)[0];
          return n;
        }
        long long opposite(long long x) { return -x; }
        int main() { cout << "never"; }
    """,
    "java": r"""
        package my.course;
        import java.util.*;
        class Lab {
          static int count;
          static double half(double x) { return x / 2; }
          long opposite(long x) { return -x; }
          static boolean odd(int x) { return x % 2 != 0; }
          static String pick(List<String> words, boolean first) { return words.get(first ? 0 : 1); }
          static void twice(int... values) {
            for (int i = 0; i < values.length; i++) values[i] *= 2;
            System.out.print("done");
          }
          static double[] sums(double[][] rows) {
            return Arrays.stream(rows).mapToDouble(row -> Arrays.stream(row).sum()).toArray();
          }
          static int tick() { return ++count; }
          static int ask() { return new Scanner(System.in).nextInt(); }
          static int risky(int n) {
            System.out.println("x".repeat(1000));
            for (int i = 0; n == 1 && i < 1000; i++) System.out.print("x".repeat(1000));
            for (long i = 0; n == 2 && i < 20000000000L; i++) {}
            if (n == 3) System.exit(3);
            if (n == 4) return ((int[]) null)[0];
            if (n == 5) return new byte[200 << 20].length;
            return n;
          }
        }
    """,
}
BANK = ["Bank(name: str, funds: int)", "Bank.take(amount: int) -> int", "Bank.fee() -> int"]
BANK_TESTS = """
def test_objects(student):
  one, two = student.Bank("a", 10), student.Bank("b", 1)
  assert [one.take(3), two.take(1), one.take(3)] == [7, 0, 4]
  with pytest.raises(ValueError, match="a is short"):
    one.take(5)
  assert one.take(4) == 0

def test_uncaught(student):
  student.Bank("c", 0).take(1)

@bugs
def test_kept_argument(student):
  with pytest.raises(ValueError, match="long name"):
    student.Bank("a long name that lives on the heap", 0).take(1)
"""
BANKS = {
    "cpp": """
        #include <stdexcept>
        #include <string>
        struct Short : std::invalid_argument { using invalid_argument::invalid_argument; };
        struct Bank {
          const std::string &name; int funds;
          Bank(const std::string &name, int funds) : name(name), funds(funds) {}
          int take(int n) { if (n > funds) throw Short(name + " is short"); return funds -= n; }
          static int fee() { return 2; }
        };
    """,
    "java": """
        public class Lab {}
        class Short extends IllegalArgumentException { Short(String text) { super(text); } }
        class Bank {
          String name;
          int funds;
          Bank(String name, int funds) { this.name = name; this.funds = funds; }
          int take(int n) { if (n > funds) throw new Short(name + " is short"); return funds -= n; }
          static int fee() { return 2; }
        }
    """,
}


@pytest.mark.parametrize("language", SOLUTIONS)
def test_values_state_and_trouble(make_lab, grade, language):
    lab = make_lab(
        language,
        TESTS,
        FUNCTIONS,
        files={"reference/lab/lab.py": REFERENCE},
        others={"python": "lab.py"},
    )
    failures = grade(lab, SOLUTIONS[language])
    assert {name: (each.kind, each.call) for name, each in failures.items()} == {
        "test_trouble[1]": ("output", "risky(1)"),
        "test_trouble[2]": ("timeout", "risky(2)"),
        "test_trouble[3]": ("crash", "risky(3)"),
        "test_trouble[4]": ("exception" if language == "java" else "crash", "risky(4)"),
        "test_trouble[5]": ("crash" if language == "c" else "memory", "risky(5)"),
    }
    assert "exit code 3" in failures["test_trouble[3]"].message
    (frame,) = failures["test_trouble[4]"].frames
    assert frame.function == "risky"
    assert "n == 4" in SOLUTIONS[language].split("\n")[frame.line]


@pytest.mark.parametrize("language", BANKS)
def test_objects_and_exceptions(make_lab, grade, language):
    failures = grade(make_lab(language, BANK_TESTS, BANK), BANKS[language])
    assert list(failures) == ["test_uncaught"]
    failure = failures["test_uncaught"]
    assert failure.message == "Your code threw Short: c is short"
    assert [frame.line for frame in failure.frames] == [7]
    assert failure.call == "new " * (language == "java") + 'Bank("c", 0).take(1)'


@pytest.mark.parametrize(
    ("language", "code"),
    [
        ("c", '#include <stdio.h>\nint f(void) { return !fopen("x", "r") + !fopen("x", "w"); }'),
        ("java", 'class Lab { int f() { return System.setProperty("x", "") == null ? 1 : 0; } }'),
    ],
)
def test_traces_outside_the_program_do_not_reach_the_next_check(make_lab, grade, language, code):
    tests = "@pytest.mark.parametrize('n', [1, 2])\ndef test_f(student, n): assert student.f() == 1"
    assert grade(make_lab(language, tests, ["f() -> int"]), code) == {}


def test_being_slow_only_under_the_sanitizers_costs_nothing(make_lab, grade):
    code = """
        int f(int n) {
          static int sum;
        #ifdef __SANITIZE_ADDRESS__
          for (long i = 0; n == 2 && i < 4000000000; i++) {}
        #endif
          return sum += n;
        }
    """
    tests = "@bugs\ndef test_f(student): assert [student.f(1), student.f(2)] == [1, 3]"
    assert grade(make_lab("c", tests, ["f(n: int) -> int"]), code) == {}


def test_a_static_method_is_called_on_its_class(make_lab, grade):
    lab = make_lab("java", "def test_f(student): assert student.Lab.f() == 1", ["Lab.f() -> int"])
    assert grade(lab, "final class Lab { private Lab() {} static int f() { return 1; } }") == {}


def test_nonsense_on_the_channel_fails_the_check(make_lab, grade):
    code = r"""
        #include <unistd.h>
        int f(void) { for (int fd = 100; fd < 103; fd++) write(fd, "\2\0\0\0V?", 6); return 1; }
    """
    failures = grade(make_lab("c", "def test_f(student): student.f()", ["f() -> int"]), code)
    assert "not an answer" in failures["test_f"].message


def test_the_authors_mistakes_cost_no_points(make_lab, grade):
    code, functions = "int f(int n) { return n; }", ["f(n: int) -> int"]
    too_large = make_lab("c", "def test_f(student): student.f(2**40)", functions)
    assert grade(too_large, code)["test_f"].kind == "unclear"
    with pytest.raises(KitError, match=r"`g`.*`functions`"):
        grade(make_lab("c", "def test_g(student): student.g()", functions), code)
