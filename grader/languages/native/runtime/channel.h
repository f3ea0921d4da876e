/* The pipes to the grader, moved away from where the student's code reads and prints. */
#include "values.h"

static int requests, replies;

static void write_all(int fd, const void *data, size_t size) {
  while (size) {
    ssize_t done = system_write(fd, data, size);
    if (done < 0 && errno != EINTR) _exit(1);
    if (done > 0) data = (const char *)data + done, size -= done;
  }
}

static void read_all(void *data, size_t size) {
  while (size) {
    ssize_t done = system_read(requests, data, size);
    if (done == 0 || (done < 0 && errno != EINTR)) _exit(0);
    if (done > 0) data = (char *)data + done, size -= done;
  }
}

static void open_channel(void) {
#ifdef _WIN32
  _setmode(0, _O_BINARY);
  _setmode(1, _O_BINARY);
  requests = dup(0), replies = dup(1);
  if (!freopen("NUL", "r", stdin)) _exit(1);
#else
  requests = fcntl(0, F_DUPFD_CLOEXEC, 100), replies = fcntl(1, F_DUPFD_CLOEXEC, 100);
  if (!freopen("/dev/null", "r", stdin)) _exit(1);
#endif
  dup2(2, 1);
}

/* Gives the kind of the next request, and leaves the cursor after it. */
static char receive(void) {
  uint32_t size;
  read_all(&size, sizeof size);
  static char *request;
  cursor = request = allocate(request, size);
  read_all(request, size);
  return *cursor++;
}

static void send_message(char kind, const void *body, size_t size) {
  char small[4096];
  uint32_t length = size + 1;
  size_t first = size < sizeof small - 5 ? size : sizeof small - 5;
  memcpy(small, &length, 4);
  small[4] = kind;
  if (first) memcpy(small + 5, body, first);
  write_all(replies, small, 5 + first);
  if (size > first) write_all(replies, (const char *)body + first, size - first);
}

static void send_reply(char kind) {
  send_message(kind, reply, reply_size);
  reply_size = 0;
}
