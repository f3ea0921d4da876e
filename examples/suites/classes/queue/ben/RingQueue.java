/** A queue of a fixed size, kept in a ring. */
public class RingQueue {
  private final int[] items;
  private int first;
  private int size;

  /** Makes an empty queue. */
  public RingQueue(int capacity) {
    items = new int[capacity];
  }

  /** Adds at the back; false if the queue is full. */
  public boolean offer(int item) {
    if (size == items.length) return false;
    items[(first + size++) % items.length] = item;
    return true;
  }

  /** Takes from the front. Throws IllegalStateException if the queue is empty. */
  public int take() {
    if (size == 0) throw new IllegalStateException("empty");
    int item = items[first];
    first = first + 1;
    size--;
    return item;
  }

  /** How many items wait. */
  public int length() {
    return size;
  }
}
