package labgrader;

import java.io.*;
import java.net.URL;
import java.util.*;

/** The student's classes. A new one of these gives them new static state. */
final class Bundle extends ClassLoader {
  private final Map<String, byte[]> classes;

  Bundle(Map<String, byte[]> classes) {
    super("student", ClassLoader.getPlatformClassLoader());
    this.classes = classes;
  }

  /** The file goes before any of it runs, since it may hold a staff driver. */
  static Map<String, byte[]> take(File file) throws IOException {
    Map<String, byte[]> classes = new LinkedHashMap<>();
    try (DataInputStream in = new DataInputStream(new FileInputStream(file))) {
      for (int count = in.readInt(); count > 0; count--) {
        String name = new String(in.readNBytes(in.readInt()), "UTF-8");
        classes.put(name, in.readNBytes(in.readInt()));
      }
    }
    if (!file.delete()) throw new IOException("could not delete " + file);
    return classes;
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
    if (code == null) return super.loadClass(name, resolve);
    synchronized (this) {
      Class<?> loaded = findLoadedClass(name);
      return loaded != null ? loaded : defineClass(name, code, 0, code.length);
    }
  }
}
