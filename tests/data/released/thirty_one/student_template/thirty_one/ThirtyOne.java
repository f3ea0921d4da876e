// TODO: replace this line with a comment that says what the file is for.
public class ThirtyOne {
  // TODO: replace this line with a comment that says what the method does.
  public int findWinner(String[] hands) {
    // TODO: return the index of the best hand.
    return -1;
  }
}
