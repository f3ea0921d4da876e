"""JUnit, Unity, Catch2, GoogleTest and Node, held test by test to a plain run of each."""

import os
import re
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest
import support

JARS = "/usr/share/java"
UNITY = Path(sys.prefix) / "unity"  # .ci/run unpacks it there


def run(folder, *command):
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=300)
    return done.stdout + done.stderr


def assert_same(graded, failed, change):
    """A time limit that is met while the machine is busy is decided later, and so not here."""
    assert bool(failed) == bool(change[0])
    assert {re.sub(r"^\w+/", "", name) for name in graded.unpassed} == failed
    assert graded.score.status == "graded" or graded.outcome.doubtful


JAVA = """
public class Calc {
  static int open;
  static int add(int a, int b) { return a + b; }
  static int divide(int a, int b) { return a / b; }
  static void greet() { System.out.print("hi"); }
  static void start() { open++; }
  static void stop() { open--; }
  static void pause() throws Exception { Thread.sleep(0); }
  static boolean available() { return true; }
}
"""
JAVA_CHANGES = [
    ("", ""),
    ("a + b; }\n  static int divide(int a, int b) { return a / b;", "a == 5 ? 0 : a + b; }\n"
     "  static int divide(int a, int b) { return 0;"),
    ('"hi"); }\n  static void start() { open++; }\n  static void stop() { open--; }',
     '"ho"); }\n  static void start() { open++; }\n  static void stop() { }'),
    ("open++; }\n  static void stop() { open--; }\n  static void pause() throws Exception { Thread."
     "sleep(0);", "open = 1 / open; }\n  static void stop() { }\n  static void pause() throws "
     "Exception { Thread.sleep(1500);"),
]  # fmt: skip
CAPTURED = """
    java.io.PrintStream usual = System.out;
    java.io.ByteArrayOutputStream out = new java.io.ByteArrayOutputStream();
    System.setOut(new java.io.PrintStream(out));
    Calc.greet();
    System.setOut(usual);
    assertEquals("hi", out.toString());
"""
FOUR = {
    "PoolTest.java": """
        import org.junit.*;
        public class PoolTest {
          @BeforeClass public static void start() { Calc.start(); }
          @AfterClass public static void stop() { Calc.stop(); Assert.assertEquals(0, Calc.open); }
          @Test public void opened() { Assert.assertEquals(1, Calc.open); }
        }
    """,
    "CalcTest.java": f"""
        import static org.junit.Assert.*;
        import org.junit.*;
        import org.junit.rules.*;
        public class CalcTest {{
          @Rule public TemporaryFolder folder = new TemporaryFolder();
          @Rule public ErrorCollector errors = new ErrorCollector();
          @Before public void ready() {{ assertTrue(Calc.available()); }}
          @After public void still() {{ assertEquals(2, Calc.add(1, 1)); }}
          @Test(expected = ArithmeticException.class) public void raises() {{ Calc.divide(1, 0); }}
          @Test(timeout = 500) public void quick() throws Exception {{ Calc.pause(); }}
          @Test public void prints() {{ {CAPTURED} }}
          @Test public void files() throws Exception {{ assertTrue(folder.newFile().exists()); }}
          @Test public void collects() {{
            errors.checkThat(Calc.add(5, 1), org.hamcrest.CoreMatchers.is(6));
          }}
          @Test public void assumed() {{ Assume.assumeTrue(false); }}
          @Ignore @Test public void later() {{ fail(); }}
        }}
    """,
    "ManyTest.java": """
        import org.junit.*;
        import org.junit.runner.RunWith;
        import org.junit.runners.Parameterized;
        @RunWith(Parameterized.class)
        public class ManyTest {
          @Parameterized.Parameters public static Object[] numbers() { return new Object[] {1, 5}; }
          @Parameterized.Parameter public int n;
          @Test public void adds() { Assert.assertEquals(n + 1, Calc.add(n, 1)); }
        }
    """,
    "OldTest.java": """
        public class OldTest extends junit.framework.TestCase {
          public void testOld() { assertEquals(7, Calc.add(5, 2)); }
        }
    """,
}
FIVE = {
    "CalcTest.java": f"""
        import static org.junit.jupiter.api.Assertions.*;
        import java.util.concurrent.TimeUnit;
        import java.util.stream.Stream;
        import org.junit.jupiter.api.*;
        import org.junit.jupiter.api.io.TempDir;
        import org.junit.jupiter.params.*;
        import org.junit.jupiter.params.provider.*;
        class CalcTest {{
          @BeforeEach void ready() {{ assertTrue(Calc.available()); }}
          @AfterEach void still() {{ assertEquals(2, Calc.add(1, 1)); }}
          @Test void raises() {{
            assertThrows(ArithmeticException.class, () -> Calc.divide(1, 0));
          }}
          @Test @Timeout(value = 500, unit = TimeUnit.MILLISECONDS)
          void quick() throws Exception {{ Calc.pause(); }}
          @Test void prints() {{ {CAPTURED} }}
          @Test void files(@TempDir java.io.File folder) {{ assertTrue(folder.isDirectory()); }}
          @Test void all() {{ assertAll(() -> assertEquals(6, Calc.add(5, 1))); }}
          @ParameterizedTest @CsvSource({{"1, 2", "5, 6"}})
          void adds(int n, int sum) {{ assertEquals(sum, Calc.add(n, 1)); }}
          @RepeatedTest(2) void again() {{ assertEquals(2, Calc.divide(4, 2)); }}
          @TestFactory Stream<DynamicTest> made() {{
            return Stream.of(1, 5).map(
                n -> DynamicTest.dynamicTest("n", () -> assertEquals(n, Calc.add(n, 0))));
          }}
          @Test void assumed() {{ Assumptions.assumeTrue(false); }}
          @Disabled @Test void later() {{ fail(); }}
          @Nested @TestInstance(TestInstance.Lifecycle.PER_CLASS) class Pool {{
            @BeforeAll void start() {{ Calc.start(); }}
            @AfterAll void stop() {{ Calc.stop(); assertEquals(0, Calc.open); }}
            @Test void opened() {{ assertEquals(1, Calc.open); }}
          }}
        }}
    """
}


def plain_junit(folder, names, *launch):
    path = ":".join(
        [".", *(f"{JARS}/{p.name}" for n in names for p in Path(JARS).glob(f"{n}.jar"))]
    )
    quick = "-XX:TieredStopAtLevel=1"
    sources = [each.name for each in folder.glob("*.java")]
    run(folder, "javac", f"-J{quick}", "-cp", path, *sources)
    return run(folder, "java", quick, "-cp", path, *launch)


def test_junit_4(suite_lab, tmp_path):
    support.need("javac")
    suite = f"runner: junit, tests: [{', '.join(FOUR)}]"
    lab = suite_lab("java: Calc.java", suite, {"Calc.java": JAVA, **FOUR})
    for change in JAVA_CHANGES:
        classes = [name.removesuffix(".java") for name in FOUR]
        folder = lab.lay_out(tmp_path, *change)
        said = plain_junit(folder, ["junit4", "hamcrest"], "org.junit.runner.JUnitCore", *classes)
        failed = set(re.findall(r"(?m)^\d+\) ([^(\n]+)", said))
        failed = {"opened" if name == "PoolTest" else name for name in failed}
        graded = lab.grade(*change)
        assert_same(graded, failed, change)
        assert len(graded.results) == 10


def test_junit_5(suite_lab, tmp_path):
    support.need("javac")
    lab = suite_lab(
        "java: Calc.java", "runner: junit, tests: CalcTest.java", {"Calc.java": JAVA, **FIVE}
    )
    jars = ["junit-jupiter-*[a-z]", "junit-platform-*[a-z]", "opentest4j*[a-z]", "opentest4j"]
    jars += ["apiguardian-api", "univocity-parsers", "picocli"]
    launch = ("org.junit.platform.console.ConsoleLauncher", "-c", "CalcTest", "--reports-dir=.")
    for change in JAVA_CHANGES:
        plain_junit(lab.lay_out(tmp_path, *change), jars, *launch)
        cases = ElementTree.parse(tmp_path / "TEST-junit-jupiter.xml").iter("testcase")
        failed = {
            re.sub(r"\(.*\)", "", case.get("name"))
            for case in cases
            if any(each.tag in ("failure", "error") for each in case)
        }
        graded = lab.grade(*change)
        assert_same(graded, failed, change)
        assert len(graded.results) == 13


HEADER = "int add(int a, int b);\nint positive(int n);\nvoid greet(void);\nint opened(int by);\n"
C = """
#include <stdio.h>
#include <stdlib.h>
#include "calc.h"
int add(int a, int b) { return a + b; }
int positive(int n) { if (n < 0) abort(); return n; }
void greet(void) { printf("hi"); }
int opened(int by) { static int count; return count += by; }
"""
C_CHANGES = [
    ("", ""),
    ("return a + b;", "return a == 5 ? 0 : a + b;"),
    ('abort(); return n; }\nvoid greet(void) { printf("hi");', 'return 0; return n; }\n'
     'void greet(void) { printf("ho");'),
    ("count += by", "count += by > 0"),
]  # fmt: skip
UNITY_TESTS = """
#include "unity.h"
#include "calc.h"
void setUp(void) { opened(1); }
void tearDown(void) { TEST_ASSERT_EQUAL_INT(0, opened(-1)); }
static void adds(void) { TEST_ASSERT_EQUAL_INT_MESSAGE(3, add(1, 2), "small"); }
static void arrays(void) {
  int want[] = {2, 6}, got[] = {add(1, 1), add(5, 1)};
  TEST_ASSERT_EQUAL_INT_ARRAY(want, got, 2);
}
static void by_macro(void) { TEST_ASSERT_INT_WITHIN(1, 7, add(5, 2)); }
static void later(void) { TEST_IGNORE_MESSAGE("later"); }
#define GO(name) RUN_TEST(name)
int main(void) {
  UNITY_BEGIN();
  RUN_TEST(adds);
  RUN_TEST(arrays);
  GO(by_macro);
  RUN_TEST(later);
  return UNITY_END();
}
"""
CATCH_TESTS = """
#include <catch2/catch.hpp>
#include "calc.h"
struct Pool {
  Pool() { opened(1); }
  ~Pool() { CHECK(opened(-1) == 0); }
};
TEST_CASE("sections", "[sums]") {
  SECTION("small") { REQUIRE(add(1, 2) == 3); }
  SECTION("five") { CHECK(add(5, 2) == Approx(7)); }
}
TEST_CASE("generated") {
  int n = GENERATE(1, 5);
  CAPTURE(n);
  REQUIRE(add(n, 0) == n);
}
SCENARIO("story") { GIVEN("two") { THEN("four") { REQUIRE_NOTHROW(add(2, 2)); } } }
TEST_CASE_METHOD(Pool, "fixture") { REQUIRE(opened(0) == 1); }
TEMPLATE_TEST_CASE("typed", "", int, long) { REQUIRE(TestType(add(5, 5)) == 10); }
TEST_CASE("may", "[!mayfail]") { REQUIRE(add(5, 1) == 6); }
TEST_CASE("should", "[!shouldfail]") { REQUIRE(add(5, 1) == 0); }
TEST_CASE("hidden", "[.]") { FAIL(); }
"""
GOOGLE_TESTS = """
#include <gtest/gtest.h>
#include "calc.h"
TEST(Calc, Prints) {
  testing::internal::CaptureStdout();
  greet();
  EXPECT_EQ(testing::internal::GetCapturedStdout(), "hi");
}
TEST(CalcDeathTest, Dies) { EXPECT_DEATH(positive(-1), ""); }
TEST(CalcDeathTest, DiesAnew) {
  testing::FLAGS_gtest_death_test_style = "threadsafe";
  EXPECT_EXIT(positive(-1), testing::KilledBySignal(SIGABRT), "");
}
TEST(Calc, Skips) { GTEST_SKIP(); }
TEST(Calc, DISABLED_Later) { FAIL(); }
class Pool : public testing::Test {
 protected:
  static void SetUpTestSuite() { opened(1); }
  static void TearDownTestSuite() { EXPECT_EQ(opened(-1), 0); }
  void TearDown() override { EXPECT_EQ(add(1, 1), 2); }
};
TEST_F(Pool, Opened) { ASSERT_EQ(opened(0), 1); }
class Many : public testing::TestWithParam<int> {};
TEST_P(Many, Adds) { EXPECT_EQ(add(GetParam(), 1), GetParam() + 1); }
INSTANTIATE_TEST_SUITE_P(Small, Many, testing::Values(1, 5));
template <typename T> class Typed : public testing::Test {};
TYPED_TEST_SUITE(Typed, testing::Types<long>);
TYPED_TEST(Typed, Sums) { EXPECT_EQ(TypeParam(add(5, 5)), 10); }
"""


def plain_runs(lab, folder, compiler, course, libraries=(), arguments=()):
    """Give each change, its grade here, and what a plain run of the test program prints."""
    run(lab.lay_out(folder), compiler, "-w", "-c", *course)
    objects = [str(Path(name).with_suffix(".o")) for name in course]
    for change in C_CHANGES:
        run(lab.lay_out(folder, *change), compiler, lab.main, *objects, *libraries, "-o", "tests")
        yield change, lab.grade(*change), run(folder, "./tests", *arguments)


def native_lab(suite_lab, ending, runner, tests, others):
    support.need("g++")
    files = {f"calc.{ending}": C, "student_template/lab/calc.h": HEADER, f"tests.{ending}": tests}
    suite = f"runner: {runner}, tests: tests.{ending}, files: [{', '.join(others)}]"
    return suite_lab(f"{ending}: calc.{ending}", suite, files | others, "support: calc.h")


def test_unity(suite_lab, tmp_path):
    if not UNITY.is_dir():
        assert not os.environ.get("CI"), "Unity must be there in CI"
        pytest.skip("Unity's sources are not there")
    framework = {each.name: each.read_bytes() for each in UNITY.glob("unity*.[ch]")}
    lab = native_lab(suite_lab, "c", "unity", UNITY_TESTS, framework)
    for change, graded, said in plain_runs(lab, tmp_path, "gcc", ["tests.c", "unity.c"]):
        if change != C_CHANGES[2]:  # which these tests do not look at
            assert_same(graded, set(re.findall(r":(\w+):FAIL", said)) - {"later"}, change)
        assert len(graded.results) == 4


def test_catch2(suite_lab, tmp_path):
    main = {"main.cpp": "#define CATCH_CONFIG_MAIN\n#include <catch2/catch.hpp>\n"}
    lab = native_lab(suite_lab, "cpp", "catch2", CATCH_TESTS, main)
    runs = plain_runs(lab, tmp_path, "g++", ["tests.cpp", "main.cpp"], arguments=["-r", "xml"])
    for change, graded, said in runs:
        cases = list(ElementTree.fromstring(said).iter("TestCase"))
        failed = {c.get("name") for c in cases if c.find("OverallResult").get("success") != "true"}
        if change != C_CHANGES[2]:
            assert_same(graded, failed, change)
        assert len(graded.results) == 1 + len(cases)
    crashing = lab.grade("return a + b;", "if (a == 2) abort(); return a + b;")
    assert crashing.unpassed == {"Scenario: story": "failed"}
    assert crashing.score.status == "graded"


def test_googletest(suite_lab, tmp_path):
    lab = native_lab(suite_lab, "cpp", "googletest", GOOGLE_TESTS, {})
    libraries = ["-lgtest_main", "-lgtest", "-pthread"]
    for change, graded, said in plain_runs(lab, tmp_path, "g++", ["tests.cpp"], libraries):
        failed = set(re.findall(r"FAILED  \] [\w/]+\.([\w/]+)", said))
        failed |= {"Opened"} if "Pool: SetUpTestSuite or TearDownTestSuite" in said else set()
        assert bool(failed) == bool(change[0])
        assert ({*graded.unpassed}, graded.score.status) == (failed, "graded")
        assert len(graded.results) == 8


JS = """
let open = 0;
exports.add = (a, b) => a + b;
exports.opened = (by) => (open += by);
exports.label = (code) => "ok " + code;
exports.pause = () => new Promise((done) => setTimeout(done, 0));
"""
JS_TESTS = """
const { describe, it, test, before, after, beforeEach, mock } = require("node:test");
const assert = require("node:assert/strict");
const calc = require("./calc.js");
describe("pool", () => {
  before(() => calc.opened(1));
  after(() => assert.equal(calc.opened(-1), 0));
  it("works", () => assert.equal(calc.opened(0), 1));
});
describe("sums", () => {
  beforeEach(() => assert.equal(calc.add(1, 1), 2));
  it("works", () => assert.equal(calc.add(5, 1), 6));
  describe("inner", () => { it("deep", () => assert.deepEqual([calc.add(1, 2)], [3])); });
  it.skip("skipped", () => assert.fail());
  it.todo("later", () => assert.fail());
});
test("parent", async (t) => {
  await t.test("child", () => assert.equal(calc.add(2, 2), 4));
  assert.equal(calc.add(5, 5), 10);
});
test("quick", { timeout: 500 }, () => calc.pause());
test("callback", (t, done) => { console.log("ok 99 - printed"); setImmediate(done); });
test("mocks", () => {
  const add = mock.fn(calc.add);
  add(1, 1);
  assert.equal(add.mock.callCount(), 1);
});
test("rejects", () => assert.rejects(async () => { throw new Error(calc.label(1)); }, /ok 1/));
"""


def test_node(suite_lab, tmp_path):
    support.need("node")
    files = {"calc.js": JS, "calc.test.js": JS_TESTS}
    lab = suite_lab("javascript: calc.js", "runner: node, tests: calc.test.js", files)
    covered = {"pool": "pool > works", "parent": "parent > child", "works": "sums > works"}
    changes = [
        ("", ""),
        ("a + b", "(a === 5 ? 0 : a + b)"),
        ("open += by", "open += by > 0"),
        ("done, 0", "done, 1200"),
        ('"ok "', '"no "'),
    ]
    for change in changes:
        said = run(lab.lay_out(tmp_path, *change), "node", "--test", "--test-reporter=tap")
        failed = set(re.findall(r"(?m)^ *not ok \d+ - (\w+)$", said)) - {"sums"}
        graded = lab.grade(*change)
        assert_same(graded, {covered.get(name, name) for name in failed}, change)
        assert len(graded.results) == 9
    hanging = lab.grade("(open += by)", "{ while (!by); return open += by; }")
    assert hanging.unpassed == {"pool > works": "failed"}
