package labgrader;

import java.io.*;
import java.lang.reflect.*;
import java.util.*;

/** Runs a whole program. Its arguments are the class file, the main class, and the program's. */
public final class Whole {
  public static void main(String[] given) throws Exception {
    Bundle bundle = new Bundle(Bundle.take(new File(given[0])));
    Method main = findMain(bundle.find(given[1]));
    if (main == null) main = findMain(bundle.find(null));
    PrintStream errors = unbuffered(FileDescriptor.err);
    System.setErr(errors);
    System.setOut(unbuffered(FileDescriptor.out));
    System.setIn(new Keyboard(System.in));
    Thread.currentThread().setContextClassLoader(bundle);
    // The grader starts its clock when it has seen this byte, and answers with one.
    System.out.write(main == null ? '-' : '+');
    if (new FileInputStream(FileDescriptor.in).read() < 0 || main == null) return;
    Server.reserve = new byte[Server.RESERVE_BYTES];
    try {
      main.setAccessible(true);
      main.invoke(null, (Object) Arrays.copyOfRange(given, 2, given.length));
    } catch (Throwable thrown) {
      Server.reserve = null;
      Values report = new Values();
      report.putThrown(thrown);
      String encoded = Base64.getEncoder().encodeToString(report.toByteArray());
      errors.print("\n[labgrader threw] " + encoded);
      Runtime.getRuntime().halt(1);
    }
  }

  private static PrintStream unbuffered(FileDescriptor stream) throws IOException {
    return new PrintStream(new FileOutputStream(stream), true, "UTF-8");
  }

  private static Method findMain(List<Class<?>> classes) {
    for (Class<?> each : classes) {
      try {
        Method main = each.getDeclaredMethod("main", String[].class);
        if (Modifier.isStatic(main.getModifiers())) return main;
      } catch (NoSuchMethodException absent) {
        continue;
      }
    }
    return null;
  }
}
