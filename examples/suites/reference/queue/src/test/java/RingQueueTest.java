import static org.junit.jupiter.api.Assertions.*;

import org.junit.jupiter.api.Test;

class RingQueueTest {
  @Test
  void firstInIsFirstOut() {
    RingQueue queue = new RingQueue(2);
    queue.offer(7);
    queue.offer(8);
    assertEquals(7, queue.take());
  }

  @Test
  void placesAreReused() {
    RingQueue queue = new RingQueue(1);
    queue.offer(1);
    queue.take();
    queue.offer(2);
    assertEquals(2, queue.take());
  }

  @Test
  void anEmptyQueueRefuses() {
    assertThrows(IllegalStateException.class, () -> new RingQueue(3).take());
  }

  @Test
  void sizeCountsTheItems() {
    RingQueue queue = new RingQueue(3);
    queue.offer(4);
    assertEquals(1, queue.size());
  }
}
