package labgrader;

import java.io.*;
import java.lang.reflect.Field;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.*;

/** Runs test classes, and tells of each test in the messages of languages/suites/events.py. */
public final class Suite {
  private static final int MOST_TEXT = 30_000;
  private static BufferedReader orders;
  private static OutputStream replies;
  private static String key;

  /** Each argument is the class that knows a version of JUnit, a colon, and a test class. */
  public static void main(String[] classes) throws Exception {
    orders = new BufferedReader(new FileReader(moveAway(FileDescriptor.in, new FileDescriptor())));
    replies = new FileOutputStream(moveAway(FileDescriptor.out, FileDescriptor.err));
    System.setIn(InputStream.nullInputStream());
    System.setOut(new PrintStream(new FileOutputStream(FileDescriptor.err), true, "UTF-8"));
    key = orders.readLine();
    Map<String, Runner> runners = new HashMap<>();
    for (String each : classes) {
      String version = each.split(":")[0];
      if (!runners.containsKey(version)) {
        Class<?> runner = Class.forName("labgrader." + version);
        runners.put(version, (Runner) runner.getDeclaredConstructor().newInstance());
      }
    }
    for (String each : classes) {
      String name = each.split(":")[1];
      if (!ask("group", "name", name)) continue;
      try {
        ClassLoader loader = Suite.class.getClassLoader();
        runners.get(each.split(":")[0]).run(Class.forName(name, false, loader));
      } catch (Throwable thrown) {
        end(name, "failed", thrown);
      }
    }
    ask("group", "name", "");
    for (Runner runner : runners.values()) runner.runPlanted();
    send("done");
    Runtime.getRuntime().halt(0);
  }

  /** Making one loads its JUnit, which is on no test's clock. */
  interface Runner {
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
    if (thrown == null) {
      send("end", "name", name, "status", status);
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
    send("end", "name", name, "status", status, "lineage", lineage, "frames", frames,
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
