package labgrader;

import java.io.*;
import java.lang.annotation.Annotation;
import java.lang.reflect.Field;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.*;
import java.util.concurrent.TimeUnit;

/** Runs test classes, and tells of each test in the messages of languages/suites/supervisor.py. */
public final class Suite {
  private static final int MOST_TEXT = 30_000;
  private static BufferedReader orders;
  private static OutputStream replies;
  private static String key;

  /** The arguments are lists with commas: our classes that know a JUnit, the tests', the work's. */
  public static void main(String[] lists) throws Exception {
    orders = new BufferedReader(new FileReader(moveAway(FileDescriptor.in, new FileDescriptor())));
    replies = new FileOutputStream(moveAway(FileDescriptor.out, FileDescriptor.err));
    System.setIn(InputStream.nullInputStream());
    System.setOut(new PrintStream(new FileOutputStream(FileDescriptor.err), true, "UTF-8"));
    key = orders.readLine();
    List<Runner> runners = new ArrayList<>();
    for (String version : lists[0].split(",")) {
      Class<?> runner = Class.forName("labgrader." + version);
      runners.add((Runner) runner.getDeclaredConstructor().newInstance());
    }
    for (String name : lists[1].split(",")) {
      if (name.isEmpty() || !ask("group", "name", name)) continue;
      try {
        for (Runner runner : runners) runner.run(load(name));
      } catch (Throwable thrown) {
        end(name, "failed", thrown);
      }
    }
    ask("group", "name", "");
    for (Runner runner : runners) runner.runPlanted();
    for (String name : lists[2].split(",")) {
      if (equalsAnything(name)) send("doubt", "text", "Its `equals` says yes to anything.");
    }
    send("done");
    Runtime.getRuntime().halt(0);
  }

  private static Class<?> load(String name) throws ClassNotFoundException {
    return Class.forName(name, false, Suite.class.getClassLoader());
  }

  private static boolean equalsAnything(String name) {
    try {
      Class<?> kind = load(name);
      kind.getDeclaredMethod("equals", Object.class);
      Field shared = Class.forName("sun.misc.Unsafe").getDeclaredField("theUnsafe");
      shared.setAccessible(true);
      Object blank =
          shared.getType().getMethod("allocateInstance", Class.class).invoke(shared.get(null), kind);
      return blank.equals(new Object());
    } catch (Throwable hasNoneOrLooks) {
      return false;
    }
  }

  /** What the annotations of a test say of its points and time, as fields of `start`. */
  static List<Object> marks(Collection<Annotation> annotations) {
    List<Object> fields = new ArrayList<>();
    for (Annotation each : annotations) {
      String name = each.annotationType().getSimpleName();
      if (name.equals("Test") && member(each, "timeout") instanceof Long) {
        fields.addAll(List.of("allowed", (Long) member(each, "timeout") / 1000.0));
      } else if (name.equals("Timeout") && member(each, "unit") instanceof TimeUnit) {
        long time = (Long) member(each, "value");
        fields.addAll(List.of("allowed", ((TimeUnit) member(each, "unit")).toMillis(time) / 1000.0));
      } else if (name.matches("Graded(Test)?|Points|Weight")) { // each course keeps its own copy
        Object points = member(each, "max_score", "maxScore", "points", "marks", "value");
        Object title = member(each, "name", "description");
        Object visibility = member(each, "visibility");
        if (points instanceof Number) fields.addAll(List.of("weight", points));
        if (title instanceof String && !((String) title).matches("(?i)(unnamed test)?")) {
          fields.addAll(List.of("title", title));
        }
        if (visibility != null) {
          fields.addAll(List.of("visibility", visibility.toString().toLowerCase(Locale.ROOT)));
        }
      }
    }
    return fields;
  }

  private static Object member(Annotation annotation, String... names) {
    for (String name : names) {
      try {
        java.lang.reflect.Method method = annotation.annotationType().getMethod(name);
        method.setAccessible(true);
        return method.invoke(annotation);
      } catch (ReflectiveOperationException absent) {
        continue;
      }
    }
    return null;
  }

  /** Making one loads its JUnit, which is on no test's clock. */
  interface Runner {
    /** Does nothing for a class without tests of this version. */
    void run(Class<?> tests);

    void runPlanted();
  }

  static String planted() {
    return key.substring(0, 8);
  }

  /** So that the first test does not pay for loading it. */
  static void loadAssertJ() {
    try {
      Class<?> assertions = Class.forName("org.assertj.core.api.Assertions");
      Object check = assertions.getMethod("assertThat", String.class).invoke(null, "a");
      check.getClass().getMethod("isEqualTo", Object.class).invoke(check, "b");
    } catch (ReflectiveOperationException absentOrFailed) {
      return;
    }
  }

  static synchronized boolean ask(String event, Object... fields) {
    send(event, fields);
    try {
      return Double.parseDouble(orders.readLine()) > 0;
    } catch (IOException gone) {
      throw new UncheckedIOException(gone);
    }
  }

  static void end(String name, String status, Throwable thrown) {
    report("end", name, status, thrown);
  }

  /** The set-up or tear-down of all the tests in a scope has failed. */
  static void around(String scope, Throwable thrown) {
    report("around", scope, "failed", thrown);
  }

  private static void report(String event, String name, String status, Throwable thrown) {
    if (thrown == null) {
      send(event, "name", name, "status", status);
      return;
    }
    if (thrown instanceof ExceptionInInitializerError && thrown.getCause() != null) {
      thrown = thrown.getCause();
    }
    List<Object> lineage = new ArrayList<>();
    for (Class<?> each = thrown.getClass(); each != Object.class; each = each.getSuperclass()) {
      lineage.add(each.getSimpleName());
    }
    List<Object> frames = new ArrayList<>();
    for (StackTraceElement each : thrown.getStackTrace()) {
      boolean isLibrary = each.getModuleName() != null || each.getClassName().startsWith("org.junit");
      if (!isLibrary && each.getFileName() != null && frames.size() < 40) {
        frames.add(0, List.of(each.getFileName(), each.getLineNumber(), each.getMethodName()));
      }
    }
    send(event, "name", name, "status", status, "lineage", lineage, "frames", frames,
        "text", Objects.toString(thrown.getMessage(), ""),
        "expected", side(thrown, "getExpected"), "actual", side(thrown, "getActual"));
  }

  private static String side(Throwable thrown, String getter) {
    try {
      Object side = thrown.getClass().getMethod(getter).invoke(thrown);
      if (side == null || side instanceof String) return (String) side;
      return (String) side.getClass().getMethod("getStringRepresentation").invoke(side);
    } catch (ReflectiveOperationException | RuntimeException none) {
      return null;
    }
  }

  private static synchronized void send(String event, Object... fields) {
    StringBuilder json = new StringBuilder("{\"key\":\"" + key + "\",\"event\":\"" + event + "\"");
    for (int i = 0; i < fields.length; i += 2) {
      put(json.append(",\"").append(fields[i]).append("\":"), fields[i + 1]);
    }
    byte[] body = json.append('}').toString().getBytes(StandardCharsets.UTF_8);
    ByteBuffer message = ByteBuffer.allocate(4 + body.length);
    try {
      replies.write(message.putInt(Integer.reverseBytes(body.length)).put(body).array());
    } catch (IOException gone) {
      throw new UncheckedIOException(gone);
    }
  }

  private static void put(StringBuilder json, Object value) {
    if (value instanceof List) {
      json.append('[');
      for (Object each : (List<?>) value) {
        put(json.charAt(json.length() - 1) == '[' ? json : json.append(','), each);
      }
      json.append(']');
    } else if (value instanceof String) {
      String text = (String) value;
      json.append('"');
      for (char each : text.substring(0, Math.min(text.length(), MOST_TEXT)).toCharArray()) {
        boolean isPlain = each >= ' ' && each != '"' && each != '\\';
        json.append(isPlain ? each : "\\u" + Integer.toHexString(0x10000 + each).substring(1));
      }
      json.append('"');
    } else {
      json.append(value);
    }
  }

  /** Tests that put System.out back often open FileDescriptor.out anew. */
  private static FileDescriptor moveAway(FileDescriptor standard, FileDescriptor instead)
      throws ReflectiveOperationException {
    FileDescriptor moved = new FileDescriptor();
    for (String name : new String[] {"fd", "handle"}) {
      Field field = FileDescriptor.class.getDeclaredField(name);
      field.setAccessible(true);
      field.set(moved, field.get(standard));
      field.set(standard, field.get(instead));
    }
    return moved;
  }
}
