package labgrader;

import org.junit.runner.*;
import org.junit.runner.manipulation.*;
import org.junit.runner.notification.*;

/** JUnit 4, and JUnit 3 through it. */
final class Four extends RunListener implements Suite.Runner {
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
    for (java.lang.annotation.Annotation each : test.getAnnotations()) {
      if (each.annotationType().getSimpleName().equals("GradedTest")) {
        Object title = member(each, "name");
        Suite.ask("start", "name", name(test), "group", group,
            "title", "Unnamed test".equals(title) ? "" : title,
            "weight", member(each, "max_score"), "visibility", member(each, "visibility"));
        return;
      }
    }
    Suite.ask("start", "name", name(test), "group", group);
  }

  /** Courses on Gradescope each keep their own copy of `@GradedTest`. */
  private static Object member(java.lang.annotation.Annotation graded, String name) {
    try {
      return graded.annotationType().getMethod(name).invoke(graded);
    } catch (ReflectiveOperationException none) {
      return null;
    }
  }

  @Override
  public void testFailure(Failure failure) {
    if (status == null) {
      Suite.end(group, "failed", failure.getException());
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

  private static final class Wanted extends Filter {
    @Override
    public boolean shouldRun(Description test) {
      return !test.isTest() || Suite.ask("ask", "name", name(test));
    }

    @Override
    public String describe() {
      return "those that ended no earlier process";
    }
  }
}
