/* Tells the grader of each test, in the messages of languages/suites/supervisor.py. */
#include "system.h"
#include "suite.h"
#include "leaks.h"

enum { MOST_TEXT = 8000, MOST_MESSAGE = 1 << 17, MOST_FILES = 128 };
static int orders, replies, is_active, in_test, is_planted, failed, any_failed, files_at_start;
static const char *scope;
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

void labgrader_group(const char *name) {
  if (!is_active) return;
  scope = name;
  begin("group");
  put_text(",\"name\":", name);
  ask();
}

int labgrader_start(const char *name, const char *title, const char *file, int line) {
  if (!is_active) return 1;
  is_planted = !name;
  begin("start");
  put_text(",\"name\":", name ? name : key);
  put_text(",\"title\":", title);
  put_text(",\"group\":", file);
  put_number(",\"line\":", (unsigned)line);
  if (scope) {
    put_text(",\"scopes\":[", scope);
    put("]");
  }
  failed = 0;
  in_test = ask();
  leaks_begin_test();
  return in_test;
}

int labgrader_is_in_test(void) { return in_test; }

/* The message waits in its buffer until the test ends. */
void labgrader_fail(const char *file, int line, const char *text, const char *sides, int threw) {
  if (!is_active || (in_test && failed++)) return;
  begin(in_test ? "end" : "around");
  put_text(",\"name\":", scope);
  put(threw ? ",\"status\":\"failed\",\"lineage\":[\"exception\"]" : ",\"status\":\"failed\"");
  put_text(",\"text\":", text);
  put_text(",\"left\":", sides);
  put_text(",\"frames\":[[", file);
  put_number(",", line > 0 ? (unsigned)line : 0);
  put(",\"\"]]");
  if (!in_test) send();
}

void labgrader_end(int skipped) {
  if (!in_test) return;
  if (!failed) {
    begin("end");
    put_text(",\"status\":", skipped ? "skipped" : "passed");
  }
  send();
  leaks_end_test(failed || skipped);
  any_failed |= failed && !is_planted;
  in_test = 0;
}

void labgrader_uncompiled(int number) {
  fprintf(stderr, "\n[labgrader uncompiled] %d\n", number);
  _exit(1);
}

static void put_places(void **places, size_t count) {
  put(",\"addresses\":[");
  for (size_t i = 0; i < count; i++) put_number(i ? "," : "", (uintptr_t)places[i]);
  put("]");
}

static void report_leak(void **places, size_t count, size_t bytes, int is_held) {
  if (is_held && any_failed) return; /* a failed test may not have got to its clearing up */
  begin(is_held ? "held" : "leak");
  put_number(",\"line\":", bytes);
  put_places(places, count);
  send();
}

#ifdef __GLIBC__
#include <unwind.h>

static int open_files(void) {
  int count = 0;
  for (int fd = 0; fd < MOST_FILES; fd++) count += fcntl(fd, F_GETFD) != -1;
  return count;
}

struct trace {
  void *places[MOST_PLACES];
  size_t count;
};

static _Unwind_Reason_Code add_place(struct _Unwind_Context *context, void *given) {
  struct trace *trace = given;
  trace->places[trace->count++] = (void *)_Unwind_GetIP(context);
  return trace->count < MOST_PLACES ? _URC_NO_REASON : _URC_END_OF_STACK;
}

/* The grader looks at who called `exit`: work that does so may have cut the tests short. */
static void report_exit(void) {
  struct trace trace = {{0}, 0};
  _Unwind_Backtrace(add_place, &trace);
  begin("exit");
  put_places(trace.places, in_program(trace.places, trace.count));
  send();
}

/* It is ours so that it can't be the work's. */
void __assert_fail(const char *text, const char *file, unsigned line, const char *function) {
  fprintf(stderr, "tests: %s:%u: %s: Assertion `%s' failed.\n", file, line, function, text);
  abort();
}
#else
static int open_files(void) { return 0; }
static void report_exit(void) {}
#endif

static pid_t first_process;

/* After every other destructor. An exit in the middle of a test is that test's failure. */
__attribute__((destructor(101))) static void finish(void) {
  if (!is_active || in_test || getpid() != first_process) return;
  int files = getenv("LABGRADER_LEAKS") && !any_failed ? open_files() - files_at_start : 0;
  labgrader_group("");
  if (getenv("LABGRADER_LEAKS")) {
    begin(leaks_find(report_leak) ? "searched" : "unsearched");
    put_number(",\"line\":", files > 0 ? (unsigned)files : 0);
    send();
  }
  report_exit();
  begin("done");
  send();
}

/* A death test may start the program again, and that process has no line to the grader. */
__attribute__((constructor(101))) static void prepare(void) {
  static char started[] = "LABGRADER_STARTED=1";
  if (getenv("LABGRADER_STARTED")) return;
  putenv(started);
  is_active = 1;
  first_process = getpid();
  orders = dup(0);
  replies = dup(1);
  dup2(open("/dev/null", O_RDONLY), 0);
  dup2(2, 1);
  hear(key, sizeof key);
  key[sizeof key - 1] = 0;
  labgrader_group(NULL);
  if (getenv("LABGRADER_LEAKS")) {
    files_at_start = open_files();
    leaks_watch();
  }
}
