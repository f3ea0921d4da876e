/* Answers the requests that connection.py describes. It runs as the program's first and last
   constructors, so the student's own `main` is never reached and needs no change. */
#include "watcher.h"

#define NO_MAKER UINT32_MAX
#define SMALLEST_PIPE 4096
#define INPUT_FILE "labgrader_input"

/* Calls an entry. In C++ it puts an exception in place of the result, and returns 0. */
int labgrader_attempt(int entry, labgrader_object self, labgrader_object *made);

static int serving;

static void call_one(void) {
  static labgrader_object *objects;
  static uint32_t count;
  limit_time(take_count());
  uint32_t entry = take_count(), target = take_count();
  labgrader_object made = NULL;
  wants_changes = 1;
  labgrader_attempt(entry, target && target <= count ? objects[target - 1] : NULL, &made);
  if (made) {
    if ((count & (count + 1)) == 0) objects = allocate(objects, 2 * (count + 1) * sizeof *objects);
    objects[count++] = made;
    labgrader_put_count('o', count);
  }
  fflush(stdout);
  insist_on_little_memory();
  send_reply('V');
}

static void send_pending(char kind) {
  size_t size = shared->pending_size;
  insist_on_little_memory();
  shared->pending_size = 0;
  send_message(kind, shared->pending, size);
}

static void keep_result(void) {
  if (shared->pending_size + reply_size > sizeof shared->pending) {
    send_pending('P');
    send_reply('P');
    return;
  }
  memcpy(shared->pending + shared->pending_size, reply, reply_size);
  shared->pending_size += reply_size;
  reply_size = 0;
  if (is_time_to_report()) send_pending('P');
}

static void call_many(void) {
  uint32_t milliseconds = take_count(), maker = take_count(), entry = take_count();
  uint32_t count = take_count(), arity = take_count();
  wants_changes = 0;
  divert_output(1);
  is_time_to_report();
  while (count--) {
    const char *arguments = cursor;
    labgrader_object self = NULL, unused;
    limit_time(milliseconds);
    if (maker == NO_MAKER || labgrader_attempt(maker, NULL, &self))
      labgrader_attempt(entry, self, &unused);
    if (self) labgrader_destroy(maker, self);
    cursor = arguments;
    for (uint32_t i = 0; i < arity; i++) labgrader_skip_value();
    count_output();
    keep_result();
  }
  divert_output(0);
  send_pending('D');
}

/* A pipe leaves the folder untouched, so that the next check needs only a fork. */
static int feed_through_pipe(const char *text, size_t size) {
#ifdef _WIN32
  return 0;
#else
  int ends[2];
  if (size > SMALLEST_PIPE || !freopen("/dev/null", "r", stdin) || system_pipe(ends)) return 0;
  write_all(ends[1], text, size);
  dup2(ends[0], fileno(stdin));
  system_close(ends[0]);
  system_close(ends[1]);
  return 1;
#endif
}

static void feed_input(void) {
  size_t size;
  const char *text = labgrader_get_bytes(&size);
  if (!feed_through_pipe(text, size)) {
    FILE *file = fopen(INPUT_FILE, "wb");
    if (!file || fwrite(text, 1, size, file) < size || fclose(file)) _exit(1);
    if (!freopen(INPUT_FILE, "r", stdin)) _exit(1);
    unlink(INPUT_FILE);
  }
  labgrader_forget_input();
  send_reply('V');
}

__attribute__((constructor(102))) static void before_static_initialisers(void) {
  serving = getenv("LABGRADER_SERVE") != NULL;
  if (!serving) return;
  open_channel();
  fork_for_each_check();
}

__attribute__((constructor)) static void after_static_initialisers(void) {
  if (!serving) return;
  send_reply('R');
  for (;;) {
    limit_time(0);
    char kind = receive();
    if (kind == 'C') call_one();
    else if (kind == 'M') call_many();
    else if (kind == 'F') feed_input();
    else break;
  }
  shared->quit = 1;
  _exit(0);
}
