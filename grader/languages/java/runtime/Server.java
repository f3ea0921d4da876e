package labgrader;

import java.io.*;
import java.lang.reflect.Field;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.*;

/**
 * Answers the requests that connection.py describes. Its arguments are the entries, and the classes
 * come before the first request. Each check gets a new class loader, and the JDK's settings as they
 * were. All run on the main thread, since only its identity hash codes are the same on every run.
 */
public final class Server {
  static final int RESERVE_BYTES = 1 << 20;
  private static final int REPORT_MILLISECONDS = 20;
  private static final int REPORT_BYTES = 1 << 16;
  /** Given up to make room for reporting that memory has run out. */
  static byte[] reserve;

  private final Map<String, byte[]> classes;
  private final String[] descriptions;
  private final DataInputStream requests;
  private final OutputStream replies;
  private final Printing printing = new Printing();
  private final Settings settings = new Settings();
  private final Values pending = new Values();
  private final List<EntryPoint> entries = new ArrayList<>();
  private final List<Object> objects = new ArrayList<>();
  private Keyboard typing; // it stays for a whole check, since a Scanner may be kept
  private Bundle bundle;

  public static void main(String[] given) throws Exception {
    new Server(given).serve();
  }

  private Server(String[] given) throws Exception {
    descriptions = given;
    requests = new DataInputStream(new FileInputStream(moveAway(FileDescriptor.in, null)));
    replies = new FileOutputStream(moveAway(FileDescriptor.out, FileDescriptor.err));
    classes = Bundle.read(requests);
    Reporter steady = new Reporter(true);
    steady.setDaemon(true);
    steady.start();
    Runtime.getRuntime().addShutdownHook(new Reporter(false));
  }

  /** Java can't renumber a descriptor, so the object that the student could name is repointed. */
  private static FileDescriptor moveAway(FileDescriptor standard, FileDescriptor instead)
      throws ReflectiveOperationException {
    FileDescriptor moved = new FileDescriptor();
    FileDescriptor other = instead == null ? new FileDescriptor() : instead;
    for (String name : new String[] {"fd", "handle"}) {
      Field field = FileDescriptor.class.getDeclaredField(name);
      field.setAccessible(true);
      field.set(moved, field.get(standard));
      field.set(standard, field.get(other));
    }
    return moved;
  }

  private void serve() throws Exception {
    for (;;) {
      byte[] bytes = new byte[Integer.reverseBytes(requests.readInt())];
      requests.readFully(bytes);
      ByteBuffer request = ByteBuffer.wrap(bytes).order(ByteOrder.LITTLE_ENDIAN);
      byte kind = request.get();
      if (kind == 'S' || kind == 'C' || kind == 'M') request.getInt(); // the grader keeps the time
      if (kind == 'S') start(request);
      else if (kind == 'C') callOne(request);
      else if (kind == 'M') callMany(request);
      else if (kind == 'F') feed(request);
      else reportEnd(false);
    }
  }

  private void start(ByteBuffer request) throws Exception {
    printing.most = request.getInt();
    if (bundle != null) settings.putBack();
    typing = new Keyboard(new ByteArrayInputStream(new byte[0]));
    System.setIn(typing);
    System.setOut(new PrintStream(printing, true, "UTF-8"));
    System.setErr(System.out);
    if (reserve == null) reserve = new byte[RESERVE_BYTES];
    objects.clear();
    entries.clear();
    bundle = new Bundle(classes);
    Thread.currentThread().setContextClassLoader(bundle);
    Values reply = new Values();
    for (String description : descriptions) {
      EntryPoint entry = new EntryPoint(description, bundle);
      entries.add(entry);
      reply.put(new Object[] {entry.trouble, entry.present});
    }
    send('R', reply);
  }

  private void callOne(ByteBuffer request) throws IOException {
    EntryPoint entry = entries.get(request.getInt());
    int target = request.getInt();
    Object[] arguments = entry.arguments(request);
    Values reply = new Values();
    try {
      Object result = entry.call(target > 0 ? objects.get(target - 1) : null, arguments);
      if (entry.makes) {
        objects.add(result);
        reply.count('o', objects.size());
      } else {
        reply.put(result);
      }
    } catch (Throwable thrown) {
      putThrown(reply, thrown);
    }
    for (int i = 0; i < arguments.length; i++) {
      if (arguments[i] instanceof List || arguments[i].getClass().isArray()) {
        reply.count('c', i);
        reply.put(arguments[i]);
      }
    }
    send('V', reply);
  }

  private void callMany(ByteBuffer request) throws IOException {
    int maker = request.getInt();
    EntryPoint entry = entries.get(request.getInt());
    int count = request.getInt();
    request.getInt(); // the entry knows its own arity
    Values result = new Values();
    printing.diverted = true;
    while (count-- > 0) {
      Object[] arguments = entry.arguments(request);
      printing.printed = 0;
      try {
        Object self = maker < 0 ? null : entries.get(maker).call(null, new Object[0]);
        result.put(entry.call(self, arguments));
      } catch (Throwable thrown) {
        putThrown(result, thrown);
      }
      pending.writeBytes(result.toByteArray());
      result.reset();
      if (pending.size() > REPORT_BYTES || reserve == null) send('P', pending);
    }
    printing.diverted = false;
    send('D', pending);
  }

  private void putThrown(Values reply, Throwable thrown) {
    bundle.hasLeftTraces |= thrown instanceof Error || thrown.getCause() instanceof Error;
    if (thrown instanceof OutOfMemoryError || thrown.getCause() instanceof OutOfMemoryError) {
      reserve = null;
    }
    reply.reset();
    reply.putThrown(thrown);
  }

  private void feed(ByteBuffer request) throws IOException {
    request.get();
    int size = request.getInt();
    typing.text = new ByteArrayInputStream(request.array(), request.position(), size);
    send('V', new Values());
  }

  private void reportEnd(boolean flooded) throws IOException {
    send('P', pending);
    Values reply = new Values();
    reply.put(0);
    reply.put(flooded);
    reply.put(!flooded && !bundle.hasLeftTraces);
    send('E', reply);
  }

  private void send(char kind, Values body) throws IOException {
    synchronized (pending) {
      if (kind == 'P' && body.size() == 0) return;
      Values message = new Values();
      message.little(body.size() + 1, 4);
      message.write(kind);
      body.writeTo(message);
      body.reset();
      message.writeTo(replies);
    }
  }

  /** Sends finished results, so that a call that hangs or exits is the first one without any. */
  private final class Reporter extends Thread {
    private final boolean repeats;

    Reporter(boolean repeats) {
      this.repeats = repeats;
    }

    @Override
    public void run() {
      do {
        try {
          if (repeats) sleep(REPORT_MILLISECONDS);
          send('P', pending);
        } catch (InterruptedException | IOException | OutOfMemoryError passing) {
          continue;
        }
      } while (repeats);
    }
  }

  /** What a run of many calls prints is only counted. */
  private final class Printing extends OutputStream {
    private final OutputStream shown = new FileOutputStream(FileDescriptor.err);
    boolean diverted;
    long printed, most;

    @Override
    public void write(int value) throws IOException {
      write(new byte[] {(byte) value}, 0, 1);
    }

    @Override
    public void write(byte[] bytes, int start, int size) throws IOException {
      if (!diverted) {
        shown.write(bytes, start, size);
      } else if ((printed += size) > most) {
        reportEnd(true);
        Runtime.getRuntime().halt(1);
      }
    }
  }
}
