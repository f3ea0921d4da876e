package casino;

import java.util.List;

/** Deal cards, in every shape of statement that the guide allows. */
public class Tidy {
  static final int[] FACES = {
      11, 12, 13
  };

  enum Suit {
    SPADES,
    HEARTS;

    // Whether it is printed in red.
    boolean red() {
      return this == HEARTS;
    }
  }

  /** Describe the hand. */
  @Override
  public String toString() {
    List.of(1, 2).stream()
        .forEach(card -> {
          System.out.println(card);
        });
    Runnable task = new Runnable() {
      // Say that the deal is over.
      public void run() {
        System.out.println("over");
      }
    };
    int worth = switch (FACES[0]) {
      case 1 -> 11;
      default -> {
        yield 10;
      }
    };
    outer:
    for (int face : FACES)
      if (face > 12)
        break outer;
      else if (face > 11) {
        continue;
      } else
        worth++;
    switch (worth) {
      case 1:
      case 2:
        break;
      default:
        worth--;
    }
    try {
      task.run();
    } finally {
      worth = 0;
    }
    return "hand";
  }
}
