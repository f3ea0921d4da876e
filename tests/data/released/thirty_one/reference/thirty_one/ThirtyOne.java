// ThirtyOne: find the player with the best three-card hand.
public class ThirtyOne {
  private static final int LIMIT = 31;
  private static final int ACE_BONUS = 10;
  private static final double TRIPLE = 30.5;

  /** Returns the index of the best hand; a tie goes to the first. */
  public int findWinner(String[] hands) {
    int winner = 0;
    double best = 0;
    for (int i = 0; i < hands.length; i++) {
      double value = handValue(hands[i]);
      if (value > best) {
        best = value;
        winner = i;
      }
    }
    return winner;
  }

  /** Returns what one hand, such as "A 10 K", is worth. */
  private static double handValue(String hand) {
    String[] cards = hand.split(" ");
    if (cards[0].equals(cards[1]) && cards[1].equals(cards[2])) {
      return TRIPLE;
    }
    int total = cardValue(cards[0]) + cardValue(cards[1]) + cardValue(cards[2]);
    // Each ace has counted 1 so far. Make it 11 where there is room.
    for (String card : cards) {
      if (card.equals("A") && total + ACE_BONUS <= LIMIT) {
        total += ACE_BONUS;
      }
    }
    return total;
  }

  /** Returns what one card is worth, with an ace as 1. */
  private static int cardValue(String card) {
    if (card.equals("A")) {
      return 1;
    }
    if (card.equals("J") || card.equals("Q") || card.equals("K")) {
      return 10;
    }
    return Integer.parseInt(card);
  }
}
