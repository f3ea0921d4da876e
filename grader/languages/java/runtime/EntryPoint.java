package labgrader;

import java.lang.reflect.*;
import java.nio.ByteBuffer;
import java.util.*;

/** One of the lab's constructors, methods or functions, as the student wrote it. */
final class EntryPoint {
  final boolean makes;
  /** Empty if it was found; otherwise `missing`, `private` or `mismatched`. */
  String trouble = "missing";
  final List<Object> present = new ArrayList<>();
  private final String[] words;
  private Class<?> owner;
  private Executable target;
  private Type[] types;

  /** The description is `make|call,Class,name,gives a result`, then `,scalar,depth` for each. */
  EntryPoint(String description, Bundle bundle) throws ClassNotFoundException {
    words = description.split(",");
    makes = words[0].equals("make");
    for (Class<?> each : bundle.find(words[1].isEmpty() ? null : words[1])) {
      if (target == null) search(each);
    }
    if (makes && target == null) {
      for (Class<?> each : bundle.find(null)) present.add(Bundle.simpleName(each.getName()));
    }
  }

  private void search(Class<?> kind) {
    owner = kind;
    if (makes) {
      trouble = "mismatched";
      for (Constructor<?> each : kind.getDeclaredConstructors()) consider(each);
      return;
    }
    for (; kind != null && kind.getClassLoader() instanceof Bundle; kind = kind.getSuperclass()) {
      for (Method each : kind.getDeclaredMethods()) {
        if (each.isSynthetic() || each.getName().equals("main")) continue;
        present.add(each.getName());
        if (each.getName().equals(words[2])) consider(each);
      }
    }
  }

  private void consider(Executable candidate) {
    Type[] given = candidate.getGenericParameterTypes();
    boolean fits = 4 + 2 * given.length == words.length;
    for (int i = 0; fits && i < given.length; i++) {
      fits = Values.fits(given[i], words[4 + 2 * i], Integer.parseInt(words[5 + 2 * i]));
    }
    if (!makes && words[3].equals("1")) fits &= ((Method) candidate).getReturnType() != void.class;
    // A class of static methods often hides its constructor, which does no harm.
    boolean hidden = Modifier.isPrivate(candidate.getModifiers()) && !(makes && given.length == 0);
    if (fits && !hidden) {
      if (target == null || isCloser(candidate)) {
        target = candidate;
        types = given;
        target.setAccessible(true);
      }
      trouble = "";
    } else if (target == null && !trouble.equals("private")) {
      trouble = fits ? "private" : "mismatched";
    }
  }

  /** Reflection lists overloads in no fixed order. `int` sorts before `long`, as it should. */
  private boolean isCloser(Executable other) {
    boolean beside = other.getDeclaringClass() == target.getDeclaringClass();
    return beside && key(other).compareTo(key(target)) < 0;
  }

  private static String key(Executable each) {
    String names = Arrays.toString(each.getParameterTypes());
    return names.replace("class [", " ").replace("class ", "~").replace("interface ", "~");
  }

  Object[] arguments(ByteBuffer request) {
    Object[] arguments = new Object[types.length];
    for (int i = 0; i < arguments.length; i++) arguments[i] = Values.read(request, types[i]);
    return arguments;
  }

  Object call(Object self, Object[] arguments) throws ReflectiveOperationException {
    if (makes) {
      boolean onlyStatic = Modifier.isAbstract(owner.getModifiers());
      return onlyStatic ? owner : ((Constructor<?>) target).newInstance(arguments);
    }
    if (self == null && !Modifier.isStatic(target.getModifiers())) {
      Constructor<?> plain = owner.getDeclaredConstructor();
      plain.setAccessible(true);
      self = plain.newInstance();
    }
    Object result = ((Method) target).invoke(self, arguments);
    return words[3].equals("1") ? result : null;
  }
}
