import java.nio.file.Files;
import java.nio.file.Path;

/** Prints a winner for each line of a file, whose hands are parted by commas. */
public class Driver {
  public static void main(String[] arguments) throws Exception {
    for (String game : Files.readAllLines(Path.of(arguments[0]))) {
      try {
        System.out.println(new ThirtyOne().findWinner(game.split(",")));
      } catch (RuntimeException error) {
        System.out.println("crashed");
      }
    }
  }
}
