// Files, locks, threads, locales, and input in blocks.
import java.io.*;
import java.nio.channels.*;
import java.nio.file.*;
import java.nio.file.attribute.*;
import java.util.*;
import java.util.stream.*;

public class Library {
  public static void main(String[] arguments) throws Exception {
    Path path = Files.writeString(Path.of("f"), "text");
    Files.setPosixFilePermissions(path, PosixFilePermissions.fromString("rwxr-----"));
    Files.setLastModifiedTime(path, FileTime.fromMillis(5000));
    System.out.println(Files.isExecutable(path) + " " + Files.getLastModifiedTime(path));
    Path copy = Files.copy(path, Path.of("g"), StandardCopyOption.COPY_ATTRIBUTES);
    System.out.println(copy.toFile().lastModified() + " " + copy.toFile().setExecutable(false));
    try (FileChannel channel = new RandomAccessFile("f", "rw").getChannel()) {
      System.out.println(channel.tryLock().isValid() + " " + channel.truncate(2).size());
    }
    Path temporary = Files.createTempFile("ordinary", ".tmp");
    System.out.println(Files.list(Path.of(".")).filter(p -> p.toString().endsWith(".tmp")).count());
    Files.delete(temporary);
    System.out.println(IntStream.range(0, 99).parallel().sum() + " " + UUID.randomUUID().version());
    System.out.println(String.format(Locale.GERMANY, "%,.2f", 1234.5) + new Date(0).getYear());
    java.util.logging.Logger.getGlobal().info("to standard error");
    System.out.println(java.security.MessageDigest.getInstance("SHA-256").digest().length);
    BufferedReader in = new BufferedReader(new InputStreamReader(System.in));
    System.out.println(in.readLine());
    while (in.ready()) System.out.println(in.readLine());
  }
}
