"""Names, numbers, length, depth and unused variables, in every language."""

import textwrap

import pytest
import support
from hypothesis import given, settings
from hypothesis import strategies as st

from grader.analysis.style import design

RULES = [rule.key for rule in design.RULES]
TIDY = {"python": "tidy.py", "c": "tidy.c", "cpp": "tidy.cpp", "java": "Tidy.java"}
# A line that ends in `!` must have a finding, and no other line may.
PROGRAMS = {
    ("naming", "python"): """
        LIMIT = 3
        Card = namedtuple("Card", "rank")
        class my_deck:!
          def __init__(self, topCard):!
            self.allCards = []!
          def Deal(self):!
            BONUS = 10
            for _, Each in self.allCards:!
              größe = 点数 = Each
        class Check(TestCase):
          def setUp(self): pass
    """,
    ("naming", "c"): """
        #define MAX 3
        const int LIMIT = 3;
        struct card { int Rank; };!
        int Deal_Card(int topCard, int top_card) {!
          int Total = 0, *rest;!
          return Total;
        }
    """,
    ("naming", "cpp"): """
        class myDeck {!
          myDeck() {}
          bool operator<(myDeck other) const { return size_ < 1; }
          int size_;
        };
        int Deck::Do_It() {!
          for (auto &Each : cards) use(Each);!
        }
    """,
    ("naming", "java"): """
        class deck {!
          static final int MAX_SIZE = 52;
          int top_card;!
          void Deal(int howMany) {!
            for (String Each : names) use(Each);!
          }
          @Override public void on_click() {}
        }
    """,
    ("magic_numbers", "python"): """
        AREA = 3.14 * 4
        def f(x, most=31):
          bonus = -10
          table = {"K": 10, "Q": [10, 11]}
          if x > 31:!
            return round(x, ndigits=3) * 2.0 - 1
          x += 0x10!
          return "31"
        print(f(17))
        y = f(1) * 7!
    """,
    ("magic_numbers", "c"): """
        #define MAX 100
        enum { ACE = 11 };
        int f(int x) {
          const int area = 3 * 4;
          int bonus = -10, table[] = {5, 6};
          char name[20];!
          bonus = 12;
          return x > 21L ? '9' : -1;!
        }
    """,
    ("magic_numbers", "cpp"): """
        constexpr int kMost = 3 * 7;
        int f(int x = 5) {
          return x * 1'000;!
        }
    """,
    ("magic_numbers", "java"): """
        class A {
          static final int DAY = 24 * 60;
          enum Coin { DIME(10) }
          double f(int x) {
            int[] table = {5, 6};
            return x * 0.5f + 1.0;!
          }
        }
    """,
    ("unused_variables", "python"): """
        count = 0
        def f(unused_parameter):
          global count
          count = 1
          spare = 1!
          spare = 2
          _ignored = shown = 2
          first, second = g()
          total = 0
          def inner(): return total
          for each in range(3): print(f"{shown}")
    """,
    ("unused_variables", "c"): """
        #define SHOW printf("%d", shown)
        int f(int parameter) {
          int i, spare, shown = 1;!
          int last;!
          int items[3], typed;
          for (i = 0; i < 3; i++) last = items[i];
          scanf("%d", &typed);
          SHOW;
        }
    """,
    ("unused_variables", "cpp"): """
        int f() {
          std::string name = "name";!
          Game game;
          int rank = 1;
          Card card(rank);
          [[maybe_unused]] int kept = 0;
          if (int found = g()) return 1;
        }
    """,
    ("unused_variables", "java"): """
        class A {
          int field;
          void f() throws Exception {
            int spare = 0;!
            int total = 0;
            Runnable shows = () -> show(total);
            try (Reader in = open()) { shows.run(); }
          }
        }
    """,
    ("nesting_depth", "python"): """
        def f():
          for a in b:
            if a: pass
            elif b: pass
            else:
              while c:!
                if d: pass
    """,
    **{
        ("nesting_depth", language): """
            void f() {
              for (;;) {
                if (a) g();
                else if (b) g();
                else if (c) {
                  while (d) {!
                    if (e) g();
                  }
                }
              }
            }
        """
        for language in ("c", "cpp", "java")
    },
    ("function_length", "python"): """
        def short():
          'Says nothing.'
          # Nor does this.

          a()
          b()
        def long():!
          a()
          b()
          c()
    """,
    **{
        ("function_length", language): """
            void brief() {
              // Says nothing.

              a();
            }
            void lengthy() {!
              a();
              b();
            }
        """
        for language in ("c", "cpp", "java")
    },
}
NUMBERS = {"nesting_depth": {"max_depth": 2}, "function_length": {"max_lines": 3}}


@pytest.mark.parametrize(("rule", "language"), PROGRAMS)
def test_each_rule_finds_the_marked_lines_once_it_is_named(judge, rule, language):
    lines = textwrap.dedent(PROGRAMS[rule, language]).strip().split("\n")
    text = "".join(f"{line.removesuffix('!')}\n" for line in lines)
    found = judge(language, text, guide={rule: NUMBERS.get(rule, "on")})
    marked = [number for number, line in enumerate(lines, 1) if line.endswith("!")]
    assert [each.line for each in found if each.rule == rule] == marked
    assert not [each for each in judge(language, text) if each.rule in RULES]


def test_what_the_stub_chose_costs_nothing(judge):
    stub = "def findWinner(allHands):\n  return 31\n"
    work = "def findWinner(allHands):\n  myBest = allHands\n  use(myBest)\n  return 31\n"
    (found,) = judge("python", work, "guide", stub=stub, guide=dict.fromkeys(RULES, "on"))
    assert (found.line, found.remedy) == (2, "Rename it to `my_best` everywhere.")


def test_a_course_sets_its_own_cases_and_lengths(judge):
    text = "int f_of(int n) {\n  int topCard = n;\n  for (int i = 0;;) g(i);\n}\n"
    found = judge(
        "c", text, "guide", guide={"naming": {"variables": "snake_case", "min_length": 2}}
    )
    assert [each.message.split("`")[1] for each in found] == ["n", "topCard"]


@pytest.mark.parametrize("language", TIDY)
@settings(derandomize=True, max_examples=25, deadline=None, database=None)
@given(st.lists(st.tuples(st.integers(0, 1500), st.integers(0, 40), st.sampled_from("(){};=_\n9"))))
def test_mangled_programs_get_findings_on_real_lines(judge, language, edits):
    text = (support.DATA / "style" / TIDY[language]).read_text(encoding="utf-8")
    for start, length, piece in edits:
        text = text[:start] + piece + text[start + length :]
    rules = {rule: NUMBERS.get(rule, "on") for rule in RULES}
    for each in judge(language, {"main": text}, guide=rules, comments={"ignore_filler": True}):
        assert all(1 <= line <= text.count("\n") + 1 for line in (each.line, *dict(each.mended)))
