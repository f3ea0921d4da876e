/* Tells the grader of each test, in the messages of languages/suites/events.py. */
#include "system.h"
#include "suite.h"
#include "leaks.h"

enum { MOST_TEXT = 8000, MOST_MESSAGE = 1 << 17 };
static int orders, replies, in_test, wanted, failed;
static char key[33], message[MOST_MESSAGE];
static size_t length;

static void put(const char *text) {
  while (*text && length < MOST_MESSAGE) message[length++] = *text++;
}

static void put_number(const char *before, unsigned long long number) {
  char digits[24];
  snprintf(digits, sizeof digits, "%llu", number);
  put(before);
  put(digits);
}

static void put_text(const char *before, const char *text) {
  put(before);
  put("\"");
  for (int i = 0; text && text[i] && i < MOST_TEXT; i++) {
    char spelt[8] = {text[i]};
    unsigned char each = (unsigned char)text[i];
    if (each < ' ' || each == '"' || each == '\\') snprintf(spelt, sizeof spelt, "\\u%04x", each);
    put(spelt);
  }
  put("\"");
}

static void begin(const char *event) {
  length = 4;
  put_text("{\"key\":", key);
  put_text(",\"event\":", event);
}

static void send(void) {
  put("}");
  for (int i = 0; i < 4; i++) message[i] = (char)((length - 4) >> (8 * i));
  for (size_t sent = 0; sent < length;) {
    long count = system_write(replies, message + sent, length - sent);
    if (count < 0 && errno != EINTR) _exit(1);
    if (count > 0) sent += (size_t)count;
  }
}

/* The grader says one line at a time. */
static void hear(char *line, size_t room) {
  for (size_t held = 0; !held || line[held - 1] != '\n';) {
    long count = system_read(orders, line + held, room - held);
    if (count == 0 || (count < 0 && errno != EINTR)) _exit(1);
    if (count > 0) held += (size_t)count;
  }
}

static int ask(void) {
  char seconds[32] = "";
  send();
  hear(seconds, sizeof seconds - 1);
  return strpbrk(seconds, "123456789") != NULL;
}

int labgrader_start(const char *name, const char *title, const char *file, int line) {
  begin("start");
  put_text(",\"name\":", name ? name : key);
  put_text(",\"title\":", title);
  put_text(",\"group\":", file);
  put_number(",\"line\":", (unsigned)line);
  failed = 0;
  in_test = wanted = ask();
  leaks_begin_test();
  return wanted;
}

int labgrader_is_wanted(void) { return wanted; }

/* The message waits in its buffer until the test ends. */
void labgrader_fail(const char *file, int line, const char *text, const char *sides, int threw) {
  if (failed++ || !in_test) return;
  begin("end");
  put(threw ? ",\"status\":\"failed\",\"lineage\":[\"exception\"]" : ",\"status\":\"failed\"");
  put_text(",\"text\":", text);
  put_text(",\"left\":", sides);
  put_text(",\"frames\":[[", file);
  put_number(",", line > 0 ? (unsigned)line : 0);
  put(",\"\"]]");
}

void labgrader_end(int skipped) {
  if (!in_test) return;
  if (!failed) {
    begin("end");
    put_text(",\"status\":", skipped ? "skipped" : "passed");
  }
  send();
  leaks_end_test(failed || skipped);
  in_test = 0;
}

void labgrader_uncompiled(int number) {
  fprintf(stderr, "\n[labgrader uncompiled] %d\n", number);
  _exit(1);
}

static void report_leak(void **places, size_t count, size_t bytes) {
  begin("leak");
  put_number(",\"line\":", bytes);
  for (size_t i = 0; i < count; i++) put_number(i ? "," : ",\"addresses\":[", (uintptr_t)places[i]);
  put("]");
  send();
}

static pid_t first_process;

/* After every other destructor. An exit in the middle of a test is that test's failure. */
__attribute__((destructor(101))) static void finish(void) {
  if (in_test || getpid() != first_process) return;
  begin("group");
  ask();
  begin(leaks_find(report_leak) ? "searched" : "note");
  if (getenv("LABGRADER_LEAKS")) send();
  begin("done");
  send();
}

__attribute__((constructor(101))) static void prepare(void) {
  first_process = getpid();
  orders = dup(0);
  replies = dup(1);
  dup2(open("/dev/null", O_RDONLY), 0);
  dup2(2, 1);
  hear(key, sizeof key);
  key[sizeof key - 1] = 0;
  begin("group");
  ask();
  if (getenv("LABGRADER_LEAKS")) leaks_watch();
}
