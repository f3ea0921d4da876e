package labgrader;

import java.io.*;
import java.net.URL;
import java.util.*;

/** The student's classes. A new one of these gives them new static state. */
final class Bundle extends ClassLoader {
  static final String NAME = "student";
  /** Apart from `Settings`, nothing in these packages keeps state for the whole JVM... */
  private static final Set<String> PLAIN_PACKAGES = Set.of(
      "java.io", "java.lang", "java.lang.annotation", "java.lang.invoke", "java.lang.runtime",
      "java.math", "java.nio", "java.nio.charset", "java.text", "java.time", "java.time.chrono",
      "java.time.format", "java.time.temporal", "java.util", "java.util.concurrent",
      "java.util.concurrent.atomic", "java.util.function", "java.util.random", "java.util.regex",
      "java.util.stream");
  /** ...except the classes whose names begin so. One of the errors may cut the JDK's work short. */
  private static final String[] LASTING = {
    "java.io.File", "java.io.RandomAccessFile", "java.io.Console", "java.io.ObjectInput",
    "java.lang.Thread", "java.lang.InheritableThreadLocal", "java.lang.ClassLoader", "java.lang.IO",
    "java.lang.SecurityManager", "java.lang.Process", "java.lang.Error", "java.lang.StackOverflow",
    "java.lang.OutOfMemory", "java.lang.VirtualMachine", "java.util.ResourceBundle",
  };

  /** Whether the code has used something that a new loader does not undo. */
  boolean hasLeftTraces;
  private final Map<String, byte[]> classes;

  Bundle(Map<String, byte[]> classes) {
    super(NAME, ClassLoader.getPlatformClassLoader());
    this.classes = classes;
  }

  static Map<String, byte[]> read(DataInputStream in) throws IOException {
    Map<String, byte[]> classes = new LinkedHashMap<>();
    for (int count = in.readInt(); count > 0; count--) {
      String name = new String(bytes(in), "UTF-8");
      classes.put(name, bytes(in));
    }
    return classes;
  }

  private static byte[] bytes(DataInputStream in) throws IOException {
    byte[] bytes = new byte[in.readInt()];
    in.readFully(bytes);
    return bytes;
  }

  static String simpleName(String name) {
    return name.substring(Math.max(name.lastIndexOf('.'), name.lastIndexOf('$')) + 1);
  }

  /** Loads, without running their static initialisers, those of this simple name or all. */
  List<Class<?>> find(String wanted) throws ClassNotFoundException {
    List<Class<?>> found = new ArrayList<>();
    for (String name : classes.keySet()) {
      if (wanted == null || simpleName(name).equals(wanted)) found.add(loadClass(name));
    }
    return found;
  }

  /** A resource lies among the work's files, with or without the folders of its package. */
  @Override
  protected URL findResource(String name) {
    hasLeftTraces = true; // the file may be left open
    for (String rest = name; ; rest = rest.substring(rest.indexOf('/') + 1)) {
      for (File file : new File[] {new File(rest), new File("resources", rest)}) {
        try {
          if (file.isFile()) return file.toURI().toURL();
        } catch (IOException unusable) {
          return null;
        }
      }
      if (!rest.contains("/")) return null;
    }
  }

  @Override
  protected Class<?> loadClass(String name, boolean resolve) throws ClassNotFoundException {
    byte[] code = classes.get(name);
    if (code == null) {
      hasLeftTraces |= !isPlain(name);
      return super.loadClass(name, resolve);
    }
    synchronized (this) {
      Class<?> loaded = findLoadedClass(name);
      return loaded != null ? loaded : defineClass(name, code, 0, code.length);
    }
  }

  private static boolean isPlain(String name) {
    for (String start : LASTING) {
      if (name.startsWith(start)) return false;
    }
    return PLAIN_PACKAGES.contains(name.substring(0, Math.max(0, name.lastIndexOf('.'))));
  }
}
