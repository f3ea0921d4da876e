package labgrader;

import java.io.*;

/**
 * Gives a reader a line at a time, as a keyboard does, so that one Scanner leaves some for the next.
 * A program that itself asks how much there is, or for a block of it, is answered as by a pipe.
 */
final class Keyboard extends InputStream {
  /** A reader that has taken this many lines is given the rest in blocks, which is quicker. */
  private static final int MOST_LINES = 1000;

  InputStream text;
  private byte[] lastBuffer;
  private int lines;

  Keyboard(InputStream text) {
    this.text = text;
  }

  @Override
  public int read() throws IOException {
    return text.read();
  }

  @Override
  public int read(byte[] bytes, int start, int size) throws IOException {
    lines = bytes == lastBuffer ? lines + 1 : 0;
    lastBuffer = bytes;
    if (size == 0 || isAskedForAll()) return text.read(bytes, start, size);
    text.mark(size);
    int count = text.read(bytes, start, Math.min(size, 256));
    for (int i = 0; i < count - 1; i++) {
      if (bytes[start + i] == '\n') {
        text.reset();
        return (int) text.skip(i + 1);
      }
    }
    return count;
  }

  @Override
  public int available() throws IOException {
    return isAskedForAll() ? text.available() : 0;
  }

  @Override
  public void close() throws IOException {
    text.close();
  }

  /** Judges by the method that the program called, since a reader fills its buffer in this way too. */
  private boolean isAskedForAll() {
    if (lines > MOST_LINES) return true;
    String called = "";
    boolean forOneCharacter = false;
    for (StackTraceElement frame : new Throwable().getStackTrace()) {
      if (Bundle.NAME.equals(frame.getClassLoaderName())) break;
      called = frame.getMethodName();
      if (called.equals("read0") || called.equals("fill")) forOneCharacter = true;
      if (called.equals("read1")) forOneCharacter = false;
    }
    switch (called) {
      case "available": case "ready": case "readAllBytes": case "readNBytes": case "transferTo":
        return true;
      default:
        return called.equals("read") && !forOneCharacter;
    }
  }
}
