package labgrader;

import org.junit.jupiter.api.extension.*;
import org.junit.platform.engine.*;
import org.junit.platform.engine.discovery.DiscoverySelectors;
import org.junit.platform.launcher.*;
import org.junit.platform.launcher.core.*;

/** JUnit 5. */
final class Five implements Suite.Runner, TestExecutionListener {
  static boolean isWanted;
  private static boolean isReady;
  private final Launcher launcher =
      LauncherFactory.create(
          LauncherConfig.builder()
              .enableTestEngineAutoRegistration(false)
              .enableTestExecutionListenerAutoRegistration(false)
              .addTestEngines(new org.junit.jupiter.engine.JupiterTestEngine())
              .build());
  private String group;

  Five() {
    launcher.execute(request(Planted.class));
    Suite.loadAssertJ();
    isReady = true;
  }

  static final class Planted {
    @org.junit.jupiter.api.Test
    void mustFail() {
      org.junit.jupiter.api.Assertions.assertEquals(1, 2);
    }
  }

  /** Passes over a test that ended an earlier process. JUnit finds it as a service. */
  public static final class Wanted implements ExecutionCondition {
    @Override
    public ConditionEvaluationResult evaluateExecutionCondition(ExtensionContext context) {
      boolean runs = !isReady || Suite.ask("ask", "name", name(context.getUniqueId()));
      return runs
          ? ConditionEvaluationResult.enabled("")
          : ConditionEvaluationResult.disabled("it ended an earlier process");
    }
  }

  private static LauncherDiscoveryRequest request(Class<?> tests) {
    return LauncherDiscoveryRequestBuilder.request()
        .selectors(DiscoverySelectors.selectClass(tests))
        .configurationParameter("junit.jupiter.extensions.autodetection.enabled", "true")
        .configurationParameter("junit.jupiter.execution.parallel.enabled", "false")
        .build();
  }

  @Override
  public void run(Class<?> tests) {
    group = tests.getName();
    launcher.execute(request(tests), this);
  }

  @Override
  public void runPlanted() {
    run(Planted.class);
  }

  /** Such as `StackTest.pops` or `StackTest.pushes[3]`. */
  private static String name(String id) {
    if (id.contains(Planted.class.getName())) return Suite.planted();
    StringBuilder name = new StringBuilder();
    for (UniqueId.Segment each : UniqueId.parse(id).getSegments()) {
      String value = each.getValue().split("\\(")[0];
      if (value.startsWith("#")) name.append('[').append(value.substring(1)).append(']');
      else if (!each.getType().equals("engine")) name.append('.').append(value);
    }
    return name.length() == 0 ? "" : name.substring(1);
  }

  @Override
  public void executionStarted(TestIdentifier test) {
    if (!test.isTest()) return;
    String name = name(test.getUniqueId());
    String title = test.getDisplayName();
    // The title of a method or of one run of it may be only its name, or hold its arguments.
    if (title.endsWith(")") && !title.split("\\(")[0].contains(" ") || name.endsWith("]")) title = "";
    isWanted = Suite.ask("start", "name", name, "group", group, "title", title);
  }

  @Override
  public void executionSkipped(TestIdentifier test, String reason) {
    if (!test.isTest()) return;
    executionStarted(test);
    Suite.end("", "skipped", null);
  }

  @Override
  public void executionFinished(TestIdentifier test, TestExecutionResult result) {
    boolean failed = result.getStatus() == TestExecutionResult.Status.FAILED;
    boolean passed = result.getStatus() == TestExecutionResult.Status.SUCCESSFUL;
    if (test.isTest() || failed) {
      String status = failed ? "failed" : passed ? "passed" : "skipped";
      Suite.end(group, status, result.getThrowable().orElse(null));
    }
  }
}
