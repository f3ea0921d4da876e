import pytest

from grader.analysis.structure import check_rule
from grader.core.model import Frame, Source
from grader.engine.session import structure_checks
from grader.kit.lab import Lab
from grader.kit.schema import LabSettings, StructureRule
from grader.languages import language as described

CARD = {"type": "card", "fields": ["int rank", "char suit"]}
GAME = {"type": "blackjack", "fields": ["card first", "card second"]}
STRUCTS = (
    "struct card { int rank; char suit; };\nstruct blackjack { struct card first, second; };\n"
)
CLASS = "class Card:\n  def __init__(me, r, s):\n    me.rank, me.suit = r, s\n"
RECORD = "record Card(int rank, char suit) {}\n"
SHOW = "\nc = Card(1, 's')\nprint(c.rank)\n"


def check(language, text, entry_points=(), **rule):
    rule = StructureRule(title="Rule", **rule)
    return check_rule(described(language).syntax, [Source("main", text)], rule, entry_points)


def java_main(body):
    return f"class Main {{ public static void main(String[] a) {{ {body} }} }}"


@pytest.mark.parametrize(
    ("language", "text"),
    [
        ("c", STRUCTS + "int main() { struct blackjack b; b.first.rank = 1; }"),
        ("c", STRUCTS + "struct card deck[52];\nint main() { return deck[0].rank; }"),
        ("c", "typedef struct { int rank; char suit; } Card; int main() { Card c; f(&c); }"),
        ("c", "typedef struct c_s { int rank; char suit; } card; int main() { card c; f(c); }"),
        ("c", "typedef struct { int rank; char suit; } card, *P; int main() { P p; f(p); }"),
        ("c", "struct card { int rank; char suit; } top; int main() { return top.rank; }"),
        ("c", STRUCTS + "typedef struct card C; void f() { C c; g(c); } int main() { f(); }"),
        ("c", STRUCTS + "int main() { show((struct card){1, 's'}); }"),
        ("cpp", "class Card { public: int rank = 1; char suit; }; int main() { f(Card()); }"),
        ("cpp", STRUCTS + "int main() { std::vector<card> deck(52); shuffle(deck); }"),
        ("cpp", STRUCTS + "card deal() { return {1, 's'}; } int main() { auto c = deal(); }"),
        ("cpp", STRUCTS + "int main() { card c(r, s); cout << c.rank; }"),
        ("cpp", STRUCTS + "struct G { void go() { card c; f(c); } }; int main() { G g; g.go(); }"),
        ("cpp", STRUCTS + "struct G { G() { card c; f(c); } }; int main() { G g; }"),
        ("python", CLASS + SHOW),
        ("python", CLASS + "def deal():\n  return Card(1, 's')\ndef main():\n  deal()\nmain()"),
        ("python", CLASS + "class G:\n  def __init__(s):\n    s.first = Card(1, 2)\ng = G()"),
        ("python", CLASS + "def only_called_by_tests():\n  return Card(1, 's')"),
        ("python", "@dataclass\nclass Card:\n  rank: int\n  suit: str = 's'" + SHOW),
        ("python", "class Card(NamedTuple):\n  rank: int\n  suit: str" + SHOW),
        ("python", "Card = collections.namedtuple('Card', 'rank, suit')" + SHOW),
        ("python", "class Card(namedtuple('Base', ['rank', 'suit'])):\n  pass" + SHOW),
        ("python", "class Card:\n  __slots__ = ('rank', 'suit')" + SHOW),
        ("python", CLASS.replace("Card", "Base") + "class Card(Base):\n  pass" + SHOW),
        ("java", RECORD + java_main("var c = new Card(1, 's'); f(c);")),
        ("java", "class Card { int rank; char suit; }" + java_main("f(new Card());")),
    ],
)
def test_a_type_that_is_defined_and_used_passes(language, text):
    assert check(language, text, **CARD) is None


@pytest.mark.parametrize(
    ("language", "text"),
    [
        ("c", STRUCTS + "int main() { int card = 1; return card; }"),
        ("c", STRUCTS + "int main() { struct card c = {1, 's'}; (void)c; }"),
        ("c", STRUCTS + "int main() { struct blackjack b; return sizeof(struct card); }"),
        ("c", STRUCTS + "void dead() { struct card c; f(c); } int main() { /* dead(); */ }"),
        ("c", STRUCTS + "void f(int c) { g(c); } int main() { struct card c; f(1); }"),
        ("cpp", STRUCTS + "void show(card c);\nint main() {}"),
        ("python", CLASS + "unused = Card(1, 's')\nprint('Card')"),
        ("python", CLASS + "def dead():\n  c = Card(1, 's')\n  return c\nc = 1\nprint(c)"),
        ("python", CLASS + "def f(c: Card):\n  return isinstance(c, Card)\nf(1)"),
        ("python", CLASS + "class G:\n  def __init__(s):\n    s.first = Card(1, 2)\nprint(1)"),
        ("java", RECORD + java_main("Card c = new Card(1, 's');")),
    ],
)
def test_a_type_that_is_only_mentioned_is_not_used(language, text):
    failure = check(language, text, **CARD)
    assert (failure.kind, failure.frames) == ("structure", (Frame("main", 1),))
    assert "never uses it" in failure.message
    assert check(language, text, **CARD, used=False) is None


@pytest.mark.parametrize(
    ("language", "text", "rule", "words"),
    [
        ("c", "// struct card\nint main() {}", CARD, "with the fields `rank`, `suit`"),
        ("c", "struct cards { int rank; };", CARD, "It has `cards`"),
        ("c", "struct card { int rank; char suite; };", CARD, "Rename that to `suit`"),
        ("c", "struct card { int rank; char *suit; };", CARD, "`char*`, not `char`"),
        ("c", "struct blackjack { int first, second; };", GAME, "`int`, not `card`"),
        ("python", "class Card:\n  def f(self):\n    rank = 1", CARD, "`self.rank`"),
        ("python", "def dael(): pass", {"function": "deal"}, "It has `dael`"),
        ("python", "def deal(a): pass", {"function": "deal", "fields": "deck"}, "no parameter"),
        ("c", "int deal() { return deal(); } int main() {}", {"function": "deal"}, "never calls"),
    ],
)
def test_what_is_missing_is_named(language, text, rule, words):
    failure = check(language, text, **rule)
    assert words in f"{failure.message} {failure.remedy}"


def test_types_are_compared_by_meaning():
    text = "typedef struct s { int r; } Card; struct blackjack { struct s first; Card second; };"
    assert check("c", text, **GAME, used=False) is None
    text = "int f(const std::string &name, int *all) {}"
    assert check("cpp", text, function="f", fields="string name, int all[]") is None


def test_what_the_tests_call_is_in_use():
    text = "def worth(): pass\nclass A:\n  def best(self):\n    worth()\nprint('demo')\n"
    assert check("python", text, function="worth")
    assert check("python", text, ["A.best"], function="worth") is None


def test_a_program_is_read_across_its_files():
    files = [Source("main.c", "int main() { struct card c; f(c); }"), Source("card.h", STRUCTS)]
    assert check_rule(described("c").syntax, files, StructureRule(title="Rule", **CARD)) is None


def test_a_rule_for_another_language_is_no_check():
    rule = {"title": "Rule", **CARD, "languages": "c, cpp"}
    given = {"languages": {"python": "a.py", "c": "a.c"}, "points": 1, "structure": {"card": rule}}
    lab = Lab("a", "", LabSettings.model_validate(given), {}, {}, {})
    assert [len(list(structure_checks(lab, each))) for each in ("python", "c")] == [0, 1]


@pytest.mark.parametrize(
    ("language", "text", "banned", "found"),
    [
        ("python", "sorted(a)", "sorted", True),
        ("python", "a.b().sort()", "sort", True),
        ("python", "a.sort()", "list.sort", True),
        ("python", "from math import sqrt as root\nroot(2)", "math.sqrt", True),
        ("python", "import math as m\nm.sqrt(2)", "math.sqrt", True),
        ("python", "from math import *\nsqrt(2)", "math.sqrt", True),
        ("python", "order = sorted\norder(a)", "sorted", True),
        ("python", "map(sorted, a)", "sorted", True),
        ("python", "print(f'{max(a)}')", "max", True),
        ("python", "def f(a):\n  max = 0\n  print(max)\n  return 'max(a)'  # max(a)", "max", False),
        ("python", "def sort(a): pass\nsort(a)", "sort", False),
        ("python", "def sort(a):\n  a.sort()", "sort", True),
        ("python", "class A:\n  def f(s): pass\n  def sort(s): pass\nA().f()", "sort", False),
        ("python", "class A:\n  def sort(s): pass\na = A()\na.sort()", "list.sort", False),
        ("python", "cmath.sqrt(2)", "math.sqrt", False),
        ("cpp", "void f() { std::sort(a, b); }", "sort", True),
        ("cpp", "using namespace std; void f() { sort<int*>(a, b); }", "std::sort", True),
        ("cpp", "namespace s = std; void f() { s::sort(a, b); }", "std::sort", True),
        ("cpp", "void f() { cards.sort(); }", "std::sort", False),
        ("c", "#define ORDER qsort\nvoid f() { ORDER(a); }", "qsort", True),
        ("c", "#define ORDER(a) qsort(a)\n", "qsort", True),
        ("c", "#if 0\nvoid f() { qsort(a); }\n#endif\n", "qsort", False),
        ("java", java_main("java.util.Arrays.sort(a);"), "Arrays.sort", True),
        ("java", "import static java.util.Arrays.*;" + java_main("sort(a);"), "Arrays.sort", True),
        ("java", java_main("s.reduce(Math::max);"), "Math.max", True),
    ],
)
def test_forbidden_calls(language, text, banned, found):
    assert bool(check(language, text, forbid_calls=banned)) is found


@pytest.mark.parametrize(
    ("language", "text", "banned", "found"),
    [
        ("python", "import a, os.path as p", "os", True),
        ("python", "def f():\n  from os import path", "os.path", True),
        ("python", "m = __import__('os')", "os", True),
        ("python", "import osmosis  # import os", "os", False),
        ("cpp", "#include <cmath>\n", "<math.h>", True),
        ("cpp", "#include <string>\n", "string.h", False),
        ("java", "import java.util.List;", "java.util", True),
        ("java", "import java.util.*;" + java_main("Arrays.sort(a);"), "java.util.Arrays", True),
        ("java", "import java.util.*;" + java_main("f();"), "java.util.Arrays", False),
    ],
)
def test_forbidden_imports(language, text, banned, found):
    assert bool(check(language, text, forbid_imports=banned)) is found


@pytest.mark.parametrize(
    ("language", "text", "construct", "line"),
    [
        ("python", "x = 1\ny = [a for a in b]", "loop", 2),
        ("python", "x = 'for a in b'  # while", "loop", None),
        ("python", "def f():\n  global x", "global", 2),
        ("python", "def f():\n  return f()", "recursion", 2),
        ("python", "class A:\n  def f(self):\n    self.f()", "recursion", 3),
        ("python", "class A:\n  def sum(self):\n    return sum(self.a)", "recursion", None),
        ("c", "void f() { g(); }\nvoid g() { f(); }", "recursion", 2),
        ("c", "void f() {\n  do {} while (1);\n}", "while", 2),
        ("c", "#define EACH(i) for (;;)\n", "for", 1),
        ("c", "const int A = 1;\nint b;", "global", 2),
        ("cpp", "int f(int a) { return a; } int f() { return f(1); }", "recursion", None),
        ("cpp", "auto f = [] {};", "lambda", 1),
        ("java", java_main("main(a);"), "recursion", 1),
    ],
)
def test_forbidden_constructs(language, text, construct, line):
    failure = check(language, text, forbid_constructs=construct)
    assert (failure and failure.frames[0].line) == line
