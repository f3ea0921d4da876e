package labgrader;

import java.lang.annotation.Annotation;
import java.lang.reflect.Method;
import java.util.*;
import org.junit.jupiter.api.extension.*;
import org.junit.platform.engine.*;
import org.junit.platform.engine.discovery.DiscoverySelectors;
import org.junit.platform.engine.support.descriptor.MethodSource;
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
  private final Deque<String> containers = new ArrayDeque<>();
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
    String name = name(test.getUniqueId());
    if (!test.isTest()) {
      containers.add(name);
      return;
    }
    String title = test.getDisplayName();
    // The title of a method or of one run of it may be only its name, or hold its arguments.
    if (title.endsWith(")") && !title.split("\\(")[0].contains(" ") || name.endsWith("]")) title = "";
    List<Object> fields = new ArrayList<>(List.of("name", name, "group", group, "title", title));
    fields.addAll(List.of("scopes", List.copyOf(containers)));
    fields.addAll(Suite.marks(annotations(test.getSource().orElse(null))));
    isWanted = Suite.ask("start", fields.toArray());
  }

  private static List<Annotation> annotations(TestSource source) {
    if (!(source instanceof MethodSource)) return List.of();
    MethodSource test = (MethodSource) source;
    try {
      Class<?> each = Class.forName(test.getClassName(), false, Five.class.getClassLoader());
      for (; each != null; each = each.getSuperclass()) {
        for (Method method : each.getDeclaredMethods()) {
          if (method.getName().equals(test.getMethodName())) return List.of(method.getAnnotations());
        }
      }
    } catch (ClassNotFoundException absent) {
      return List.of();
    }
    return List.of();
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
    Throwable thrown = result.getThrowable().orElse(null);
    if (test.isTest()) {
      Suite.end(group, failed ? "failed" : passed ? "passed" : "skipped", thrown);
      return;
    }
    String scope = containers.removeLast();
    if (failed) Suite.around(scope.isEmpty() ? group : scope, thrown);
  }
}
