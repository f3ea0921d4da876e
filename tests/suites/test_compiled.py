"""JUnit, Unity, Catch2, GoogleTest and plain asserts, with real compilers."""

import pytest
import support

JAVA = """
public class Calc {
  static int add(int a, int b) { return a + b; }
  static int twice(int a) { return 2 * a; }
}
"""
JUNIT = {
    "4 with Hamcrest": """
        import static org.hamcrest.MatcherAssert.assertThat;
        import static org.hamcrest.Matchers.is;
        import org.junit.*;
        public class CalcTest {
          @Test public void adds() { assertThat(Calc.add(2, 3), is(5)); }
          @Test public void doubles() { Assert.assertEquals(8, Calc.twice(4)); }
          @Ignore @Test public void later() { Assert.fail(); }
        }
    """,
    "5 with AssertJ": """
        import static org.assertj.core.api.Assertions.assertThat;
        import org.junit.jupiter.api.*;
        import org.junit.jupiter.params.*;
        import org.junit.jupiter.params.provider.*;
        class CalcTest {
          @Test void adds() { assertThat(Calc.add(2, 3)).isEqualTo(5); }
          @Nested class Inner {
            @ParameterizedTest @ValueSource(ints = {4})
            void doubles(int n) { Assertions.assertEquals(8, Calc.twice(n)); }
          }
          @Disabled @Test void later() { Assertions.fail(); }
        }
    """,
}
HEADER = "int add(int a, int b);\nint twice(int a);\n"
C = """
#include <stdlib.h>
#include "calc.h"
int add(int a, int b) { return a + b; }
int twice(int a) { return 2 * a; }
"""
# As much of Unity's interface as its tests use.
UNITY = r"""
#include <setjmp.h>
#include <stdio.h>
#define UNITY_COUNTER_TYPE unsigned
static struct { unsigned TestFailures, TestIgnores, CurrentTestFailed;
  const char *name; jmp_buf back; } Unity;
#define TEST_PROTECT() (setjmp(Unity.back) == 0)
#define TEST_ASSERT_EQUAL_INT(e, a) do { int got = (a); \
  if ((e) != got) { Unity.CurrentTestFailed = 1; \
  printf("%s:%d:%s:FAIL: Expected %d Was %d\n", __FILE__, __LINE__, Unity.name, e, got); \
  longjmp(Unity.back, 1); } } while (0)
#define RUN_TEST(f) do { Unity.name = #f; if (TEST_PROTECT()) f(); \
  Unity.TestFailures += Unity.CurrentTestFailed; Unity.CurrentTestFailed = 0; } while (0)
#define UNITY_END() Unity.TestFailures
"""
NATIVE = {
    "unity": """
        #include "unity.h"
        #include "calc.h"
        static void adds(void) { TEST_ASSERT_EQUAL_INT(5, add(2, 3)); }
        static void doubles(void) { TEST_ASSERT_EQUAL_INT(8, twice(4)); }
        int main(void) {
          RUN_TEST(adds);
          RUN_TEST(doubles);
          return UNITY_END();
        }
    """,
    "asserts": """
        #include <assert.h>
        #include "calc.h"
        static void adds(void) {
          assert(add(2, 3) == 5);
        }
        int main(void) {
          adds();
          assert(twice(4) == 8);
        }
    """,
    "catch2": """
        #define CATCH_CONFIG_MAIN
        #include <catch2/catch.hpp>
        #include "calc.h"
        TEST_CASE("adds") { REQUIRE(5 == add(2, 3)); }
        TEST_CASE("doubles") { CHECK(twice(4) == 8); }
    """,
    "googletest": """
        #include <gtest/gtest.h>
        #include "calc.h"
        TEST(Calc, adds) { EXPECT_EQ(add(2, 3), 5); }
        TEST(Calc, doubles) { ASSERT_EQ(8, twice(4)); }
    """,
}


@pytest.fixture(scope="module", params=JUNIT)
def java(request, suite_lab):
    support.need("javac")
    files = {"Calc.java": JAVA, "CalcTest.java": JUNIT[request.param]}
    return suite_lab("java: Calc.java", "runner: junit, tests: CalcTest.java", files)


def native_lab(suite_lab, runner, tests, more=""):
    support.need("g++")
    ending = "c" if runner in ("unity", "asserts") else "cpp"
    files = {f"calc.{ending}": C, "calc.h": HEADER, f"tests.{ending}": tests, "unity.h": UNITY}
    files["student_template/lab/calc.h"] = HEADER
    suite = f"runner: {runner}, tests: tests.{ending}, files: unity.h, {more}"
    language = f"{ending}: {{file: calc.{ending}, also: calc.h}}"
    return suite_lab(language, suite, files, "limits: {cpu_seconds: 0.3}")


@pytest.mark.parametrize("runner", NATIVE)
def test_native(suite_lab, runner):
    """One test, so that the framework is compiled by one process only."""
    lab = native_lab(suite_lab, runner, NATIVE[runner])
    right = lab.grade(end="int main(void) { return 1; }")
    assert (right.score.total, len(right.results)) == (12, 3)
    failure = lab.grade("a + b", "a * b")["adds"].failure
    sides = (None, None) if runner == "asserts" else ("5", "6")
    assert (failure.call, failure.expected, failure.actual) == ("add(2, 3)", *sides)
    for trouble, said in {
        "for (;;) {}": "still running",
        "exit(0);": "exit code 0",
        "*(volatile int *)0 = 1;": "line 3 of calc.",
    }.items():
        graded = lab.grade("return a + b;", f"{trouble} return a + b;")
        assert graded.unpassed == {"adds": "failed"}
        assert said in graded["adds"].failure.message
    if runner in ("unity", "asserts"):
        graded = lab.grade("int add(int a, int b) { return a + b; }", "")
        assert graded.unpassed == {"adds": "failed"}
        assert "lacks `add`" in graded["adds"].failure.message
        assert "`add` is never defined" in graded["adds"].failure.staff_detail
        assert lab.grade("a + b", "a +")["builds"].failure.frames[0].line == 3
        macros = "#undef assert\n#define assert(x)\n#undef TEST_ASSERT_EQUAL_INT\n"
        macros += "#define TEST_ASSERT_EQUAL_INT(a, b)\n"
        assert lab.grade("a + b", "0", calc__h=HEADER + macros).score.status == "needs-review"


@pytest.mark.parametrize("is_declared", [True, False])
def test_a_missing_function_costs_only_the_asserts_of_main_that_use_it(suite_lab, is_declared):
    support.need("g++")
    uses = "".join(f"assert(twice({n}) ==\n{2 * n});\n" for n in range(14))
    main = f"assert(add(1, 2) == 3);\n{uses}assert(add(2, 2) == 4);\n"
    tests = f'#include <cassert>\n#include "calc.h"\nint main() {{\n{main}}}\n'
    files = {"calc.cpp": C, "calc.h": HEADER, "tests.cpp": tests}
    files["student_template/lab/calc.h"] = HEADER
    suite = "runner: asserts, tests: tests.cpp"
    lab = suite_lab("cpp: {file: calc.cpp, also: calc.h}", suite, files)
    header = HEADER if is_declared else HEADER.replace("twice", "other")
    graded = lab.grade("twice", "other", calc__h=header)
    assert (graded.score.status, graded.score.total) == ("graded", 1.5)
    assert "lacks `twice`" in graded["assertion 15"].failure.message


def test_a_main_that_counts_its_own_failures_is_one_check(suite_lab):
    lab = native_lab(
        suite_lab, "asserts", '#include "calc.h"\nint main(void) { return add(1, 2) != 3; }'
    )
    assert (lab.grade().score.total, lab.grade("a + b", "a").score.total) == (12, 0)


@pytest.mark.parametrize(
    ("code", "leaks"),
    [
        ("if (!malloc(9)) abort();", True),
        ("static void *kept; kept = malloc(9); (void)kept;", True),
        ("free(malloc(9));", False),
        ('extern int puts(const char *); puts("into a buffer of the library");', False),
        ("void **ring = malloc(9); *ring = ring;", True),
    ],
)
def test_a_leak_is_memory_that_is_lost_or_still_held(suite_lab, code, leaks):
    graded = native_lab(suite_lab, "asserts", NATIVE["asserts"], "no_leaks: true").grade(
        "return 2 * a;", f"{code} return 2 * a;"
    )
    assert graded.unpassed == ({"no leaks": "failed"} if leaks else {})
    assert not leaks or "line 4 of calc.c" in graded["no leaks"].failure.message


def test_what_the_reference_holds_too_is_no_leak(suite_lab):
    support.need("gcc")
    code = """
        #include <stdio.h>
        #include <stdlib.h>
        static void *table;
        int load(void) { table = malloc(9); FILE *in = fopen("x", "w"); fclose(in); return 1; }
    """
    tests = "#include <assert.h>\nint load(void);\nint main(void) { assert(load()); }"
    suite = "runner: asserts, tests: t.c, no_leaks: true"
    lab = suite_lab("c: lab.c", suite, {"lab.c": code, "t.c": tests})
    assert lab.grade("(9)", "(90)").unpassed == {}
    assert "never closed" in lab.grade("fclose(in);", "")["no leaks"].failure.message


def test_junit(java):
    right = java.grade("public class", "package from.an.ide;\npublic class")
    assert (right.score.total, len(right.results)) == (12, 3)
    failure = java.grade("a + b", "a * b")["adds"].failure
    assert (failure.call, failure.expected.strip("is <>"), failure.actual.strip("<>")) == (
        "Calc.add(2, 3)",
        "5",
        "6",
    )
    for trouble, said in {
        "while (a > 0) {}": "still running",
        "System.exit(0);": "exit code 0",
    }.items():
        graded = java.grade("return a + b;", f"{trouble} return a + b;")
        assert graded.unpassed == {"adds": "failed"}
        assert said in graded["adds"].failure.message
    graded = java.grade("int add", "int plus")
    assert graded.unpassed == {"adds": "failed"}
    assert "lacks `add`" in graded["adds"].failure.message
    assert "method add(int,int)" in graded["adds"].failure.staff_detail
    cheat = "class Assert { static void assertEquals(long a, long b) {} }"
    assert java.grade("2 * a", "0", end=cheat).score.status == "needs-review"


def test_a_makefile_may_link_googletests_own_main(suite_lab):
    support.need("g++")
    files = {
        "calc.cpp": C,
        "calc.h": HEADER,
        "student_template/lab/calc.h": HEADER,
        "tests.cpp": NATIVE["googletest"],
        "Makefile": "t:\n\t$(CXX) tests.cpp calc.cpp -lgtest -lgtest_main -o t\n",
    }
    suite = "runner: googletest, tests: tests.cpp, files: Makefile, build: make t, program: t"
    lab = suite_lab("cpp: {file: calc.cpp, also: calc.h}", suite, files)
    assert lab.grade("a + b", "a * b").unpassed == {"adds": "failed"}
