package labgraderseeds;

import java.util.*;

/** Stands in for the generators that would seed themselves. class_files.py sends calls here. */
public final class Seeds {
  private static final Random ALL = new Random(0);

  public static Random generator() {
    return new Random(ALL.nextLong());
  }

  public static double random() {
    return ALL.nextDouble();
  }

  public static void shuffle(List<?> items) {
    Collections.shuffle(items, ALL);
  }
}
