import java.io.*;
import java.net.URI;
import java.net.URISyntaxException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.charset.StandardCharsets;
import java.util.*;
import javax.tools.*;

/**
 * Compiles one program after another, in the format of wire.py. It runs none of the code that it
 * compiles. Each request gets a new compiler, whose sources and classes exist only in memory and go
 * with it, so one program can't be seen from the next.
 */
public final class Compile {
  private static final int MOST_ERRORS = 100;
  private static final long STACK_BYTES = 256L << 20;

  public static void main(String[] flags) {
    new Thread(null, () -> serve(Arrays.asList(flags)), "compile", STACK_BYTES).start();
  }

  private static void serve(List<String> flags) {
    try {
      DataInputStream in = new DataInputStream(System.in);
      OutputStream out = new FileOutputStream(FileDescriptor.out);
      System.setOut(System.err);
      JavaCompiler javac = ToolProvider.getSystemJavaCompiler();
      StandardJavaFileManager library = javac.getStandardFileManager(null, Locale.ROOT, null);
      List<File> jars = new ArrayList<>();
      for (String each : System.getProperty("labgrader.jars").split(File.pathSeparator)) {
        if (!each.isEmpty()) jars.add(new File(each));
      }
      library.setLocation(StandardLocation.CLASS_PATH, jars);
      for (;;) {
        byte[] request = new byte[Integer.reverseBytes(in.readInt())];
        in.readFully(request);
        ByteBuffer reader = ByteBuffer.wrap(request).order(ByteOrder.LITTLE_ENDIAN);
        boolean ours = reader.get() == 'O';
        Reply reply = new Reply();
        compile(javac, library, ours ? List.of("-proc:none", "-XDstringConcat=inline") : flags,
            sources(reader), reply);
        out.write(ByteBuffer.allocate(4).putInt(Integer.reverseBytes(reply.size())).array());
        reply.writeTo(out);
      }
    } catch (EOFException done) {
      System.exit(0);
    } catch (Throwable trouble) {
      System.err.println(trouble);
      System.exit(1);
    }
  }

  private static List<JavaFileObject> sources(ByteBuffer reader) throws URISyntaxException {
    List<JavaFileObject> sources = new ArrayList<>();
    while (reader.hasRemaining()) {
      sources.add(new Source("/" + sources.size() + "/" + text(reader), text(reader)));
    }
    return sources;
  }

  private static String text(ByteBuffer reader) {
    reader.get();
    byte[] text = new byte[reader.getInt()];
    reader.get(text);
    return new String(text, StandardCharsets.UTF_8);
  }

  /** Replies with errors as (source, line, message, offset), and classes as (name, bytes). */
  private static void compile(JavaCompiler javac, StandardJavaFileManager library,
      List<String> flags, List<JavaFileObject> sources, Reply reply) throws IOException {
    DiagnosticCollector<JavaFileObject> said = new DiagnosticCollector<>();
    StringWriter other = new StringWriter();
    Classes classes = new Classes(library);
    boolean built = javac.getTask(other, classes, said, flags, null, sources).call();
    boolean strict = flags.contains("-Werror");
    List<Diagnostic<? extends JavaFileObject>> errors = new ArrayList<>();
    for (Diagnostic<? extends JavaFileObject> each : said.getDiagnostics()) {
      boolean counts = strict || each.getKind() == Diagnostic.Kind.ERROR;
      if (!built && counts && errors.size() < MOST_ERRORS) errors.add(each);
    }
    if (!built && errors.isEmpty()) throw new IllegalStateException(other.toString());
    reply.count('l', errors.size());
    for (Diagnostic<? extends JavaFileObject> each : errors) {
      reply.count('l', 4);
      reply.integer(sources.indexOf(each.getSource()));
      reply.integer(each.getLineNumber());
      reply.text(each.getMessage(Locale.ROOT));
      reply.integer(each.getPosition());
    }
    reply.count('l', classes.made.size());
    for (Map.Entry<String, ByteArrayOutputStream> each : classes.made.entrySet()) {
      reply.count('l', 2);
      reply.text(each.getKey());
      reply.text(Base64.getEncoder().encodeToString(each.getValue().toByteArray()));
    }
  }

  private static final class Source extends SimpleJavaFileObject {
    private final String text;

    Source(String path, String text) throws URISyntaxException {
      super(new URI("source", null, path, null), Kind.SOURCE);
      this.text = text;
    }

    @Override
    public CharSequence getCharContent(boolean ignoreErrors) {
      return text;
    }

    /** Platforms rename files, so a public class may be in a file of any name. */
    @Override
    public boolean isNameCompatible(String name, Kind kind) {
      return !name.contains("-");
    }
  }

  private static final class Classes extends ForwardingJavaFileManager<JavaFileManager> {
    final Map<String, ByteArrayOutputStream> made = new TreeMap<>();

    Classes(JavaFileManager library) {
      super(library);
    }

    @Override
    public JavaFileObject getJavaFileForOutput(
        Location location, String name, JavaFileObject.Kind kind, FileObject sibling) {
      ByteArrayOutputStream bytes = new ByteArrayOutputStream();
      made.put(name, bytes);
      return new SimpleJavaFileObject(URI.create("class:///" + made.size()), kind) {
        @Override
        public OutputStream openOutputStream() {
          return bytes;
        }
      };
    }
  }

  private static final class Reply extends ByteArrayOutputStream {
    void count(char tag, int count) {
      write(tag);
      writeBytes(ByteBuffer.allocate(4).putInt(Integer.reverseBytes(count)).array());
    }

    void integer(long value) {
      write('i');
      writeBytes(ByteBuffer.allocate(8).putLong(Long.reverseBytes(value)).array());
    }

    void text(String text) {
      byte[] bytes = text.getBytes(StandardCharsets.UTF_8);
      count('s', bytes.length);
      writeBytes(bytes);
    }
  }
}
