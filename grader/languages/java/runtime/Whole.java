package labgrader;

import java.io.*;
import java.lang.reflect.*;
import java.util.*;

/** Runs a whole program. Its arguments are the class file, the main class, and the program's. */
public final class Whole {
  /** Whether `java` here also runs a `main` that is not static, or that takes nothing. */
  private static final boolean TAKES_ANY_MAIN = Boolean.getBoolean("labgrader.anyMain");

  public static void main(String[] given) throws Exception {
    Bundle bundle = new Bundle(take(new File(given[0])));
    Class<?> start = withMain(bundle.find(given[1]));
    if (start == null) start = withMain(bundle.find(null));
    PrintStream errors = unbuffered(FileDescriptor.err);
    System.setErr(errors);
    System.setOut(unbuffered(FileDescriptor.out));
    System.setIn(new Keyboard(System.in));
    Thread.currentThread().setContextClassLoader(bundle);
    // The grader starts its clock when it has seen this byte, and answers with one.
    System.out.write(start == null ? '-' : '+');
    if (new FileInputStream(FileDescriptor.in).read() < 0 || start == null) return;
    Server.reserve = new byte[Server.RESERVE_BYTES];
    try {
      run(start, Arrays.copyOfRange(given, 2, given.length));
    } catch (Throwable thrown) {
      Server.reserve = null;
      Values report = new Values();
      report.putThrown(thrown);
      String encoded = Base64.getEncoder().encodeToString(report.toByteArray());
      errors.print("\n[labgrader threw] " + encoded);
      Runtime.getRuntime().halt(1);
    }
  }

  /** The file goes before any of it runs, since it may hold a staff driver. */
  private static Map<String, byte[]> take(File file) throws IOException {
    Map<String, byte[]> classes;
    try (DataInputStream in = new DataInputStream(new FileInputStream(file))) {
      classes = Bundle.read(in);
    }
    if (!file.delete()) throw new IOException("could not delete " + file);
    return classes;
  }

  private static PrintStream unbuffered(FileDescriptor stream) throws IOException {
    return new PrintStream(new FileOutputStream(stream), true, "UTF-8");
  }

  private static void run(Class<?> start, String[] arguments) throws ReflectiveOperationException {
    Method main = mainOf(start);
    Object self = null;
    if (!Modifier.isStatic(main.getModifiers())) {
      Constructor<?> plain = start.getDeclaredConstructor();
      plain.setAccessible(true);
      self = plain.newInstance();
    }
    main.setAccessible(true);
    main.invoke(self, main.getParameterCount() == 0 ? new Object[0] : new Object[] {arguments});
  }

  private static Class<?> withMain(List<Class<?>> classes) {
    for (Class<?> each : classes) {
      if (mainOf(each) != null) return each;
    }
    return null;
  }

  /** As `java` does, it prefers the one with arguments, and takes one that is inherited. */
  private static Method mainOf(Class<?> kind) {
    Method main = find(kind, String[].class);
    if (main != null && Modifier.isStatic(main.getModifiers())) return main;
    if (!TAKES_ANY_MAIN) return null;
    if (main == null || Modifier.isPrivate(main.getModifiers())) main = find(kind);
    if (main == null || Modifier.isPrivate(main.getModifiers())) return null;
    boolean canBeMade = !Modifier.isAbstract(kind.getModifiers());
    return canBeMade || Modifier.isStatic(main.getModifiers()) ? main : null;
  }

  private static Method find(Class<?> kind, Class<?>... parameters) {
    for (Class<?> each = kind; each != null; each = each.getSuperclass()) {
      try {
        return each.getDeclaredMethod("main", parameters);
      } catch (NoSuchMethodException absent) {
        continue;
      }
    }
    try {
      return kind.getMethod("main", parameters); // an interface may give it
    } catch (NoSuchMethodException absent) {
      return null;
    }
  }
}
