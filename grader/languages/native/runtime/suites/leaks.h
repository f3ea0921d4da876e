/* Finding memory that is lost, or that the program's own variables still hold. LeakSanitizer
   needs ptrace, which no job has, so this takes AddressSanitizer's word on each block and searches
   as LeakSanitizer does. What a library holds, such as the buffer of stdout, is not the work's. */
typedef void leak_reporter(void **places, size_t count, size_t bytes, int is_held);

#ifdef __linux__
#include <link.h>
#include <sys/mman.h>

enum { SLOTS = 1 << 22, MOST_LEAKS = 20000, MOST_PLACES = 12, MOST_TESTS = 1 << 14 };
enum { NOBODY, LIBRARY, PROGRAM };
struct block {
  uintptr_t start; /* 0 in a free slot */
  size_t bytes;
  int test, holder;
};
static struct block *blocks;
static size_t block_count, *waiting, waiting_count;
static int test_now, tests_begun, overflowed, busy, searching;
static char test_failed[MOST_TESTS];

extern const ElfW(Ehdr) __ehdr_start __attribute__((visibility("hidden")));
extern const char __etext[];
__attribute__((weak)) int __sanitizer_install_malloc_and_free_hooks(
    void (*)(const volatile void *, size_t), void (*)(const volatile void *));
__attribute__((weak)) size_t __asan_get_alloc_stack(void *, void **, size_t, int *);

static size_t home_of(uintptr_t start) { return (start >> 4) % SLOTS; }

static size_t slot_of(uintptr_t start) {
  size_t slot = home_of(start);
  while (blocks[slot].start && blocks[slot].start != start) slot = (slot + 1) % SLOTS;
  return slot;
}

static void lock(void) {
  while (__atomic_exchange_n(&busy, 1, __ATOMIC_ACQUIRE)) continue;
}

static void unlock(void) { __atomic_store_n(&busy, 0, __ATOMIC_RELEASE); }

static void on_allocation(const volatile void *start, size_t bytes) {
  lock();
  if (blocks && start && !(overflowed |= block_count >= SLOTS / 2)) {
    blocks[slot_of((uintptr_t)start)] = (struct block){(uintptr_t)start, bytes, test_now, 0};
    block_count++;
  }
  unlock();
}

static void on_release(const volatile void *start) {
  lock();
  size_t gap = blocks ? slot_of((uintptr_t)start) : 0;
  if (blocks && blocks[gap].start) {
    for (size_t next = (gap + 1) % SLOTS; blocks[next].start; next = (next + 1) % SLOTS) {
      if ((next - home_of(blocks[next].start)) % SLOTS >= (next - gap) % SLOTS) {
        blocks[gap] = blocks[next];
        gap = next;
      }
    }
    blocks[gap].start = 0;
    block_count--;
  }
  unlock();
}

static void *reserve(size_t bytes) {
  void *got = mmap(0, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  return got == MAP_FAILED ? NULL : got;
}

static void leaks_watch(void) {
  blocks = reserve(SLOTS * sizeof *blocks);
  waiting = reserve(SLOTS * sizeof *waiting);
  overflowed = !blocks || !waiting || !__sanitizer_install_malloc_and_free_hooks;
  if (!overflowed) __sanitizer_install_malloc_and_free_hooks(on_allocation, on_release);
}

static void leaks_begin_test(void) { test_now = tests_begun < MOST_TESTS - 1 ? ++tests_begun : 0; }

/* A test that fails leaves early, without freeing what it had. */
static void leaks_end_test(int failed) {
  test_failed[test_now] = test_now && failed;
  test_now = 0;
}

static int by_start(const void *one, const void *other) {
  uintptr_t a = ((const struct block *)one)->start, b = ((const struct block *)other)->start;
  return (a > b) - (a < b);
}

static void reach_from(struct block *live, uintptr_t start, size_t bytes) {
  const uintptr_t *word = (const uintptr_t *)((start + 7) & ~(uintptr_t)7);
  for (; (uintptr_t)(word + 1) <= start + bytes; word++) {
    size_t low = 0, high = block_count;
    while (low < high) {
      size_t middle = (low + high) / 2;
      if (live[middle].start <= *word) low = middle + 1;
      else high = middle;
    }
    struct block *found = low ? &live[low - 1] : NULL;
    if (found && !found->holder && *word - found->start < found->bytes + !found->bytes) {
      found->holder = searching;
      waiting[waiting_count++] = low - 1;
    }
  }
}

static int reach_from_variables(struct dl_phdr_info *object, size_t size, void *live) {
  (void)size;
  if ((searching == PROGRAM) != !object->dlpi_name[0]) return 0;
  for (int i = 0; i < object->dlpi_phnum && !strstr(object->dlpi_name, "san.so"); i++) {
    const ElfW(Phdr) *part = &object->dlpi_phdr[i];
    if (part->p_type == PT_LOAD && part->p_flags & PF_W)
      reach_from(live, object->dlpi_addr + part->p_vaddr, part->p_memsz);
    if (part->p_type == PT_TLS && object->dlpi_tls_data)
      reach_from(live, (uintptr_t)object->dlpi_tls_data, part->p_memsz);
  }
  return 0;
}

/* Keeps the places that lie in the program itself, as offsets into it, and counts them. */
static size_t in_program(void **places, size_t all) {
  uintptr_t base = (uintptr_t)&__ehdr_start;
  size_t count = 0;
  for (size_t i = 0; i < all; i++) {
    uintptr_t place = (uintptr_t)places[i];
    if (place > base && place <= (uintptr_t)__etext)
      places[count++] = (void *)(place - (__ehdr_start.e_type == ET_DYN ? base : 0));
  }
  return count;
}

static void report_block(const struct block *lost, leak_reporter *report) {
  void *places[MOST_PLACES];
  int thread;
  size_t all = __asan_get_alloc_stack((void *)lost->start, places, MOST_PLACES, &thread);
  size_t count = in_program(places, all);
  if (count) report(places, count, lost->bytes, lost->holder == PROGRAM);
}

/* False if it can't tell. */
static int leaks_find(leak_reporter *report) {
  lock();
  struct block *live = blocks;
  blocks = NULL;
  unlock();
  if (!live || overflowed) return 0;
  for (size_t slot = 0, count = 0; count < block_count; slot++)
    if (live[slot].start) live[count++] = live[slot];
  qsort(live, block_count, sizeof *live, by_start);
  for (searching = LIBRARY; searching <= PROGRAM; searching++) {
    dl_iterate_phdr(reach_from_variables, live);
    while (waiting_count) {
      struct block *each = &live[waiting[--waiting_count]];
      reach_from(live, each->start, each->bytes);
    }
  }
  for (size_t i = 0, reported = 0; i < block_count && reported < MOST_LEAKS; i++) {
    if (live[i].holder == LIBRARY || test_failed[live[i].test]) continue;
    report_block(&live[i], report);
    reported++;
  }
  return 1;
}
#else
static void leaks_watch(void) {}
static void leaks_begin_test(void) {}
static void leaks_end_test(int failed) { (void)failed; }
static int leaks_find(leak_reporter *report) { return !report; }
#endif
