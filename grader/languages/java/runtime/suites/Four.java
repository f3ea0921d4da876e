package labgrader;

import java.lang.reflect.*;
import java.util.*;
import org.junit.runner.*;
import org.junit.runner.manipulation.*;
import org.junit.runner.notification.*;

/** JUnit 4, and JUnit 3 through it. */
final class Four extends RunListener implements Suite.Runner {
  private final Set<String> started = new HashSet<>();
  private String group;
  private String status;
  private Throwable thrown;

  Four() {
    new JUnitCore().run(Planted.class);
    Suite.loadAssertJ();
  }

  public static final class Planted {
    @org.junit.Test
    public void mustFail() {
      org.junit.Assert.assertEquals(1, 2);
    }
  }

  @Override
  public void run(Class<?> tests) {
    if (!hasTests(tests)) return;
    group = tests.getName();
    org.junit.runner.Runner runner = Request.aClass(tests).getRunner();
    try {
      new Wanted().apply(runner);
    } catch (NoTestsRemainException none) {
      return;
    }
    JUnitCore core = new JUnitCore();
    core.addListener(this);
    core.run(runner);
  }

  private static boolean hasTests(Class<?> tests) {
    if (tests.isAnnotationPresent(RunWith.class)) return true;
    if (Modifier.isAbstract(tests.getModifiers())) return false;
    if (junit.framework.TestCase.class.isAssignableFrom(tests)) return true;
    for (Class<?> each = tests; each != null; each = each.getSuperclass()) {
      for (Method method : each.getDeclaredMethods()) {
        if (method.isAnnotationPresent(org.junit.Test.class)) return true;
      }
    }
    return false;
  }

  @Override
  public void runPlanted() {
    run(Planted.class);
  }

  private static String name(Description test) {
    if (test.getTestClass() == Planted.class) return Suite.planted();
    return test.getClassName() + "." + test.getMethodName();
  }

  @Override
  public void testStarted(Description test) {
    status = "passed";
    thrown = null;
    started.add(name(test));
    List<Object> fields = new ArrayList<>(List.of("name", name(test), "group", group));
    fields.addAll(List.of("scopes", List.of(test.getClassName())));
    fields.addAll(Suite.marks(test.getAnnotations()));
    Suite.ask("start", fields.toArray());
  }

  @Override
  public void testFailure(Failure failure) {
    if (status == null) {
      Class<?> tests = failure.getDescription().getTestClass();
      Suite.around(tests == null ? group : tests.getName(), failure.getException());
    } else if (!status.equals("failed")) {
      status = "failed";
      thrown = failure.getException();
    }
  }

  @Override
  public void testAssumptionFailure(Failure failure) {
    if (status != null) status = "skipped";
  }

  @Override
  public void testIgnored(Description test) {
    testStarted(test);
    status = "skipped";
    testFinished(test);
  }

  @Override
  public void testFinished(Description test) {
    Suite.end(name(test), status, thrown);
    status = null;
  }

  /** A test that a suite class names as well is run once. */
  private final class Wanted extends Filter {
    @Override
    public boolean shouldRun(Description test) {
      return !test.isTest() || !started.contains(name(test)) && Suite.ask("ask", "name", name(test));
    }

    @Override
    public String describe() {
      return "those that ended no earlier process";
    }
  }
}
