"""ThirtyOne in Java."""

_HEAD = [
    """
?file
public class ThirtyOne {
  static final int $LIMIT = $limit;
  static final double $TRIPLE = $triple;
""",
    """
?file
import java.util.*;

public class ThirtyOne {
  private static final double $TRIPLE = $triple;
  ?limit
  private static final int $LIMIT = $limit;
""",
]
_CARD = [
    """
  ?card
  private int $card_value(String $card) {
    if ($card.equals("A")) {
      return 1;
    }
    if ("J${queen}K".contains($card)) {
      return $face;
    }
    return Integer.parseInt($card$digits);
  }
""",
    """
  static int $card_value(String $card) {
    ?card
    switch ($card) {
      case "A":
        return 1;
      case "J": case "$queen": case "K":
        return $face;
      default:
        return Integer.valueOf($card$digits);
    }
  }
""",
]
_HAND = [
    """
  ?hand
  private double $hand_value(String $hand) {
    String[] $cards = $hand.split(" ");
    if ($cards[0].equals($cards[1]) && $cards[1].equals($cards[$third])) {
      return $TRIPLE;
    }
    int $total = 0, $aces = 0;
    for (String $card : $cards) {
      $total += $card_value($card);
      if ($card.equals("A")) $aces++;
    }
    ?ace
    while ($aces-- > 0 && $total + 10 $fits $LIMIT) {
      $total += 10;
    }
    return $total;
  }
""",
    """
  double $hand_value(String $hand) {
    ?hand
    String[] $cards = $hand.trim().split(" +");
    int $total = 0;
    for (int $seat = 0; $seat < 3; $seat++) {
      $total = $total + $card_value($cards[$seat]);
    }
    for (String $card : $cards) {
      if ("A".equals($card) && $total + 10 $fits $LIMIT) $total += 10;
    }
    ?triple
    boolean $value = $cards[0].equals($cards[1]) && $cards[0].equals($cards[$third]);
    return $value ? $TRIPLE : $total;
  }
""",
]
_WINNER = [
    """
  ?winner
  public int $method(String[] $hands) {
    int $best = 0;
    double $top = -1;
    for (int $seat = 0; $seat < $hands.length$short; $seat++) {
      double $value = $hand_value($hands[$seat]);
      if ($value $beats $top) {
        $top = $value;
        $best = $seat;
      }
    }
    return $best$offset$unclosed;
  }
}
""",
    """
  public int $method(String[] $hands) {
    ?winner
    int $best = 0, $seat = 1;
    while ($seat < $hands.length$short) {
      ?tie
      if ($hand_value($hands[$seat]) $beats $hand_value($hands[$best])) {
        $best = $seat;
      }
      $seat++;
    }
    return $best$offset$unclosed;
  }
}
""",
]
STEPS = [_HEAD, _CARD, _HAND, _WINNER]
