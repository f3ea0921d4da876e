"""What the matcher sees through, and what it survives. The programs are model-written."""

import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from grader.analysis.similarity.explaining import passages
from grader.analysis.similarity.features import Kind, Profiler
from grader.analysis.similarity.scoring import Packed, Scorer, rank
from grader.core.model import Source
from grader.languages import language

DISGUISES = {
    "python": (
        """
def mean(values):
  total = 0
  count = 0
  for value in values:
    if value > 0:
      total += value
      count += 1
  return total / count
def stairs(height):
  for row in range(1, height):
    print(f"{row}: " + "#" * row)
""",
        """
def steps(n):
    '''Draws them.'''
    k = 1
    while k < n:
        spare = [1, 2]
        spare.append(k)
        print(f'{k}: ' + '#' * k)
        k = k + 1
def average(xs):
    n = 0
    s = 0
    if False:
        print("never")
    i = 0
    while i < len(xs):  # each
        x = xs[i]
        if (0 < x):
            n = 1 + n
            s = s + x
        i += 1
    return (s / n)
""",
    ),
    "c": (
        """#include <stdio.h>
int cube(int n) { return n * n * n; }
int main() {
  int n, sum = 0;
  scanf("%d", &n);
  for (int i = 0; i < n; i++) if (i % 2 == 0) sum += cube(i);
  printf("%d", sum);
}""",
        """#include <math.h>
long f(long);
int main(void)
{
    long s; long k, m; int unused = 7;
    k = 0; s = 0; /* go */
    scanf("%d", &m);
    while (m > k) {
        if (1 > 2) { puts("no"); }
        unused = unused * 2;
        if (0 == k % 2) { s = s + f(k); }
        ++k;
    }
    if (1) { printf("%d", s); }
}
long f(long x) { return (x * x * x); }""",
    ),
    "cpp": (
        """struct Bag { int sum(vector<int> v) { int t = 0; for (int x : v) t += x; return t; } };
int main() { Bag b; for (int i = 9; i > 0; i--) cout << b.sum({i}) << endl; }""",
        """using namespace std;
int main() { Sack s; int n = 9; while (0 < n) { cout << s.add({n}) << endl; n -= 1; } }
class Sack { public: int add(vector<int> all) {
  int r = 0; for (const auto& e : all) { r = r + e; } return r; } };""",
    ),
    "java": (
        """class A { static int top(int[] a) { int best = a[0];
  for (int x : a) { if (x > best) best = x; else if (x == 0) break; } return best; } }""",
        """import java.util.*;
class B { static int most(int[] all) { int i = 0; int m; m = all[0]; boolean done = false;
  while (i < all.length) { int e = all[i]; if (m < e) { m = e; } else if (e == 0) { break; } i++; }
  return m; } }""",
    ),
}


def read(language_id, text, name="program", **known):
    return Profiler(language(language_id).syntax, **known).profile([Source(name, text)])


def logic(language_id, text, name="program"):
    return set(read(language_id, text, name).features[Kind.LOGIC])


@pytest.mark.parametrize("language_id", DISGUISES)
def test_a_disguise_changes_nothing_in_the_logic(language_id):
    original, copy = DISGUISES[language_id]
    assert len(logic(language_id, original)) > 40
    assert logic(language_id, copy) == logic(language_id, original)
    assert logic(language_id, original.replace("0", "5")) != logic(language_id, original)


@pytest.mark.parametrize("language_id", DISGUISES)
def test_a_syntax_error_hides_little(language_id):
    original = DISGUISES[language_id][0]
    broken = read(language_id, "".join(original.rsplit(")", 1)))
    assert not broken.parsed
    whole = logic(language_id, original)
    assert len(whole & set(broken.features[Kind.LOGIC])) > len(whole) / 2


def test_a_language_without_a_grammar_is_compared_by_its_tokens():
    original = "function sum(xs) {\n let t = 0;\n for (const x of xs) { t += x; }\n return t;\n}"
    copy = "// mine\nfunction add(a) { let n = 0; for (const e of a) { n = n + e; } return n; }"
    for language_id, name in (("javascript", "a.js"), ("other", "a.ts")):
        assert logic(language_id, copy, name) == logic(language_id, original, name) != set()
    assert logic("other", original, "a.unheard-of")


def test_what_was_handed_out_is_no_evidence():
    stub = DISGUISES["python"][0]
    given = [Source("stub", stub)]
    assert not any(read("python", stub, handed_out=given).features)
    assert read("python", stub + "print(mean([4]))\n", handed_out=given).size == 9


CORE = """
  public static void main(String[] args) {
    %s
    int count = %s;
    long best = 0;
    for (int i = 0; i < count; i++) {
      long next = %s;
      if (next %% 3 == 1) best = Math.max(best, next * (long) i);
    }
    %s(best + half(count));
  }
  static int half(int n) { return n / 2; }
"""
PLAIN = "class A {" + CORE % (
    "Scanner in = new Scanner(System.in);",
    *("in.nextInt()", "in.nextLong()", "System.out.println"),
)
BOILERPLATE = """
  static PrintWriter out = new PrintWriter(System.out);
  static void say(Object text) { out.println(text); }
  static long gcd(long a, long b) { return b == 0 ? a : gcd(b, a % b); }
  static class Heap { int[] all; void half() { all[0] /= 2; } public String toString() { f(); } }
  static class Fast {
    BufferedReader lines = new BufferedReader(new InputStreamReader(System.in));
    StringTokenizer words;
    String word() {
      while (!words.hasMoreTokens()) words = new StringTokenizer(lines.readLine());
      return words.nextToken();
    }
    int ni() { return Integer.parseInt(word()); }
  }
}"""


def test_boilerplate_changes_nothing_in_the_logic():
    core = CORE % ("Fast f = new Fast();", "f.ni()", "Long.parseLong(f.word())", "say")
    assert logic("java", "class B {" + core + BOILERPLATE) == logic("java", PLAIN + "}")


@pytest.mark.parametrize(
    ("language_id", "program", "more", "is_reached"),
    [
        ("java", PLAIN + "%s}", "int f() { return 7; }", False),
        ("java", PLAIN + "%s}", "int tested() { return 7; }", True),
        ("java", PLAIN + "%s}", "@Override public int f() { return 7; }", True),
        ("java", PLAIN + "%s}", "public int compareTo(A a) { return 7; }", True),
        ("c", DISGUISES["c"][0] + "%s", "int f(int); int f(int a) { return f(7); }", False),
        ("c", DISGUISES["c"][0] + "%s", "#define F(a) (a + 7)\n", False),
        ("python", DISGUISES["python"][0] + "%s", "def f():\n  return 7\n", True),
        ("python", DISGUISES["python"][0] + "mean([])\n%s", "def f():\n  return 7\n", False),
    ],
    ids=range(8),
)
def test_only_code_that_can_be_reached_counts(language_id, program, more, is_reached):
    plain, padded = (
        read(language_id, program.replace("%s", each), entry_points=["tested", "stairs"]).size
        for each in ("", more)
    )
    assert (padded > plain) == is_reached


def test_passages_pair_each_statement_once_in_any_order():
    a, b = (read("python", each) for each in DISGUISES["python"])
    pairs = [pair for passage in passages(a.steps, b.steps) for pair in passage]
    assert len({x for x, _ in pairs}) == len({y for _, y in pairs}) == len(pairs)
    assert len(pairs) > 0.8 * len(a.steps)
    assert all(a.steps[x].shape == b.steps[y].shape for x, y in pairs)


def random_program(draw, length=25):
    def term():
        return draw.choice(["a", "b", "c", "len(a)", "b[c]", str(draw.randrange(30))])

    signs = "+ - * // % <".split()
    return "".join(f"print({term()} {draw.choice(signs)} {term()})\n" for _ in range(length))


def ranked(texts, elsewhere=()):
    packed = {each: Packed(read("python", each)) for each in {*texts, *elsewhere}}
    scorer = Scorer([packed[each] for each in texts], [packed[each] for each in elsewhere])
    return rank(scorer, range(len(texts)), [False] * len(texts)).pairs


def test_every_statement_that_two_programs_share_is_counted_for_both():
    profile = read("python", random_program(random.Random(1), 30))
    scorer = Scorer([Packed(profile), Packed(profile), Packed(read("python", "x = input()"))], [])
    assert {scorer.holders(Kind.LOGIC, step.shape) for step in profile.steps} == {2}


def test_a_match_counts_for_less_when_the_class_has_it_too():
    draw = random.Random(1)
    shared = random_program(draw, 15)
    pair, others = ([random_program(draw, 8) for _ in range(count)] for count in (2, 12))
    rare = ranked([shared + each for each in pair] + others)
    usual = ranked([shared + each for each in pair + others])
    assert [each[:2] for each in rare if each[3]] == [(0, 1)]
    assert not any(each[3] for each in usual)


def test_a_solution_that_a_whole_class_passed_around_is_still_flagged():
    assert all(each[3] for each in ranked([random_program(random.Random(2))] * 30))


@pytest.mark.parametrize("renamed", [False, True])
def test_hundreds_of_copies_are_one_flagged_group(renamed):
    draw = random.Random(3)
    passed_around = random_program(draw, 30)
    copies = [passed_around.replace("c", f"c{n}" if renamed else "c") for n in range(410)]
    flagged = [pair for pair in ranked([*copies, random_program(draw)]) if pair[3]]
    assert {b for a, b, _, _ in flagged if a == 0} == set(range(1, 410))
    assert all(b < 410 for _, b, _, _ in flagged)


def test_what_other_labs_have_too_is_boilerplate():
    draw = random.Random(4)
    from_the_web = random_program(draw, 15)
    texts = [random_program(draw, 15) for _ in range(12)]
    texts[:2] = [from_the_web + each for each in texts[:2]]
    texts.append(texts[2] + "print(1)\n")
    other_labs = [from_the_web + "x" * n + "()\n" for n in range(1, 9)] + ["pass"] * 20
    assert [each[:2] for each in ranked(texts) if each[3]] == [(0, 1), (2, 12)]
    assert [each[:2] for each in ranked(texts, other_labs) if each[3]] == [(2, 12)]


def test_a_copied_core_is_found_inside_other_code():
    draw = random.Random(5)
    core = random_program(draw, 100)
    texts = [random_program(draw, 400) for _ in range(12)]
    texts[:2] = [each + core for each in texts[:2]]
    assert [each[:2] for each in ranked(texts) if each[3]] == [(0, 1)]


def test_words_do_not_count_beside_other_logic():
    remark = "# Write a program that reads the marks of a class, then prints their median\n"
    texts = [remark + DISGUISES["python"][0], remark + random_program(random.Random(6))]
    assert ranked(texts)[0][2] < 0.05


@pytest.mark.parametrize("seed", range(3))
def test_scores_lie_between_0_and_1_whatever_the_order(seed):
    draw = random.Random(seed)
    texts = [random_program(draw, draw.randrange(30)) for _ in range(8)]
    forward = {(a, b): score for a, b, score, _ in ranked(texts)}
    assert forward == {(7 - b, 7 - a): score for a, b, score, _ in ranked(texts[::-1])}
    assert len(forward) == 28
    assert all(0 <= each <= 1 for each in forward.values())


PIECES = "for while if else in def class x 0 = + > ++ ( ) [ ] { } : ; , . \" ' é #".split()


@settings(max_examples=120, deadline=None, derandomize=True)
@given(st.sampled_from([*DISGUISES, "javascript"]), st.randoms(use_true_random=False))
def test_mangled_code_is_read_and_its_steps_lie_within_it(language_id, draw):
    words = DISGUISES.get(language_id, DISGUISES["java"])[1].split(" ")
    for _ in range(draw.randrange(12)):
        words[draw.randrange(len(words))] = draw.choice([*PIECES, "", "\n"])
    text = " ".join(words)
    for step in read(language_id, text, "a.js").steps:
        assert 0 <= step.first_row <= step.last_row <= text.count("\n")


@pytest.mark.parametrize(
    ("language_id", "text"),
    [
        ("python", "print(" + "(" * 3000 + "1" + ")" * 3000 + ")"),
        ("c", "int main() { return " + "x + " * 3000 + "1; }"),
        ("java", "class A { void f() { " + "if (x) " * 3000 + "g(); } }"),
    ],
    ids=["brackets", "sum", "ifs"],
)
def test_a_very_deep_tree_is_read_as_plain_tokens(language_id, text):
    assert read(language_id, text).size > 3000
