package labgrader;

import java.io.ByteArrayOutputStream;
import java.lang.reflect.*;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.*;

/** A reply being written, and the reading of requests, in the format that wire.py describes. */
final class Values extends ByteArrayOutputStream {
  private static final int MOST_DEPTH = 30;
  private static final int MOST_FRAMES = 48;

  /** Whether a parameter can take a value that the lab declares as, say, `str` two lists deep. */
  static boolean fits(Type type, String scalar, int depth) {
    if (depth > 0) return element(type) != null && fits(element(type), scalar, depth - 1);
    if (type == Object.class || type instanceof TypeVariable) return true;
    boolean isLong = type == long.class || type == Long.class;
    switch (scalar) {
      case "int": return type == int.class || type == Integer.class || isLong;
      case "long": return isLong;
      case "float": return type == double.class || type == Double.class || type == float.class;
      case "bool": return type == boolean.class || type == Boolean.class;
      default: return type == String.class || type == CharSequence.class;
    }
  }

  private static Type element(Type type) {
    if (type instanceof GenericArrayType) return ((GenericArrayType) type).getGenericComponentType();
    if (raw(type).isArray()) return raw(type).getComponentType();
    if (!raw(type).isAssignableFrom(ArrayList.class)) return null;
    if (!(type instanceof ParameterizedType)) return Object.class;
    Type item = ((ParameterizedType) type).getActualTypeArguments()[0];
    return item instanceof WildcardType ? Object.class : item;
  }

  private static Class<?> raw(Type type) {
    if (type instanceof Class) return (Class<?>) type;
    if (type instanceof ParameterizedType) return raw(((ParameterizedType) type).getRawType());
    if (type instanceof TypeVariable) return raw(((TypeVariable<?>) type).getBounds()[0]);
    return Array.newInstance(raw(element(type)), 0).getClass();
  }

  static Object read(ByteBuffer request, Type type) {
    byte tag = request.get();
    if (tag == 'T' || tag == 'F') return tag == 'T';
    if (tag == 'f' && type == float.class) return (float) request.getDouble();
    if (tag == 'f') return request.getDouble();
    if (tag == 'i') {
      long value = request.getLong();
      if (type == long.class || type == Long.class || value != (int) value) return value;
      return (int) value;
    }
    int count = request.getInt();
    if (tag == 's') {
      int start = request.position();
      request.position(start + count);
      return new String(request.array(), start, count, StandardCharsets.UTF_8);
    }
    Type item = element(type);
    if (!raw(type).isArray()) {
      List<Object> list = new ArrayList<>();
      while (list.size() < count) list.add(read(request, item));
      return list;
    }
    Object array = Array.newInstance(raw(item), count);
    for (int i = 0; i < count; i++) {
      if (array instanceof Object[]) ((Object[]) array)[i] = read(request, item);
      else Array.set(array, i, read(request, item));
    }
    return array;
  }

  void count(char tag, int count) {
    write(tag);
    little(count, 4);
  }

  void little(long value, int size) {
    for (int i = 0; i < size; i++) write((int) (value >> 8 * i));
  }

  void put(Object value) {
    put(value, 0);
  }

  private void put(Object value, int depth) {
    if (value instanceof Double || value instanceof Float) {
      write('f');
      little(Double.doubleToRawLongBits(((Number) value).doubleValue()), 8);
    } else if (value instanceof Integer || value instanceof Long || value instanceof Short
        || value instanceof Byte) {
      write('i');
      little(((Number) value).longValue(), 8);
    } else if (value instanceof Boolean) {
      write((Boolean) value ? 'T' : 'F');
    } else if (value instanceof CharSequence || value instanceof Character) {
      byte[] bytes = value.toString().getBytes(StandardCharsets.UTF_8);
      count('s', bytes.length);
      writeBytes(bytes);
    } else if (value instanceof Collection) {
      put(((Collection<?>) value).toArray(), depth);
    } else if (value != null && value.getClass().isArray() && depth < MOST_DEPTH) {
      count('l', Array.getLength(value));
      for (int i = 0; i < Array.getLength(value); i++) put(Array.get(value, i), depth + 1);
    } else {
      write('N');
    }
  }

  void putThrown(Throwable thrown) {
    while (thrown.getCause() != null && (thrown instanceof InvocationTargetException
        || thrown instanceof ExceptionInInitializerError)) {
      thrown = thrown.getCause();
    }
    List<Object> lineage = new ArrayList<>();
    for (Class<?> kind = thrown.getClass(); kind != Throwable.class || lineage.isEmpty();) {
      lineage.add(Bundle.simpleName(kind.getName()));
      if (kind != Throwable.class) kind = kind.getSuperclass();
    }
    List<Object> frames = new ArrayList<>();
    for (StackTraceElement at : thrown.getStackTrace()) {
      if (Bundle.NAME.equals(at.getClassLoaderName()) && frames.size() < MOST_FRAMES) {
        frames.add(new Object[] {at.getFileName(), at.getLineNumber(), at.getMethodName()});
      }
    }
    String text = thrown.getMessage() == null ? "" : thrown.getMessage();
    write('x');
    put(lineage);
    put(text.substring(0, Math.min(text.length(), 2000)));
    put(frames);
  }
}
