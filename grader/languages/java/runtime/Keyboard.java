package labgrader;

import java.io.*;

/** Gives input a line at a time, as a keyboard does, so that one Scanner leaves some for the next. */
final class Keyboard extends InputStream {
  private static final boolean PIPED = Boolean.getBoolean("labgrader.piped");
  InputStream text;

  Keyboard(InputStream text) {
    this.text = text;
  }

  @Override
  public int read() throws IOException {
    return text.read();
  }

  @Override
  public int read(byte[] bytes, int start, int size) throws IOException {
    if (PIPED || size == 0) return text.read(bytes, start, size);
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
    return PIPED ? text.available() : 0;
  }

  @Override
  public void close() throws IOException {
    text.close();
  }
}
