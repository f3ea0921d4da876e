/** A queue of a fixed size, kept in a ring. */
public class RingQueue {

  /** Makes an empty queue. */
  public RingQueue(int capacity) {
    throw new UnsupportedOperationException("TODO");
  }

  /** Adds at the back; false if the queue is full. */
  public boolean offer(int item) {
    throw new UnsupportedOperationException("TODO");
  }

  /** Takes from the front. Throws IllegalStateException if the queue is empty. */
  public int take() {
    throw new UnsupportedOperationException("TODO");
  }

  /** How many items wait. */
  public int size() {
    throw new UnsupportedOperationException("TODO");
  }
}
