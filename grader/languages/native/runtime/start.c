/* Linked into every program: unbuffered output, and a last line that says where a crash happened.
   crashes.py reads that line. */
#include "system.h"

#ifdef __linux__
#include <link.h>
#include <pthread.h>
#include <sys/syscall.h>
#include <unwind.h>

extern const ElfW(Ehdr) __ehdr_start __attribute__((visibility("hidden")));
extern const char __etext[];

enum { MOST_STEPS = 400, STACK_REACH = 1 << 30 };
static uintptr_t stack_top;

struct walk {
  uint64_t *places;
  int count, steps;
};

static _Unwind_Reason_Code visit(struct _Unwind_Context *context, void *data) {
  struct walk *walk = data;
  int exact = 0;
  uintptr_t place = _Unwind_GetIPInfo(context, &exact), base = (uintptr_t)&__ehdr_start;
  if (place > base && place <= (uintptr_t)__etext)
    walk->places[walk->count++] = place - !exact - (__ehdr_start.e_type == ET_DYN ? base : 0);
  int enough = walk->count == MOST_FRAMES || ++walk->steps == MOST_STEPS;
  return enough ? _URC_END_OF_STACK : _URC_NO_REASON;
}

int labgrader_trace(uint64_t *places) {
  struct walk walk = {places, 0, 0};
  _Unwind_Backtrace(visit, &walk);
  return walk.count;
}

static void say(const char *text) {
  if (system_write(2, text, strlen(text)) < 0) return;
}

static _Unwind_Reason_Code say_place(struct _Unwind_Context *context, void *data) {
  struct walk *walk = data;
  int before = walk->count;
  _Unwind_Reason_Code next = visit(context, data);
  if (walk->count > before) {
    char text[20];
    snprintf(text, sizeof text, " %llx", (unsigned long long)walk->places[before]);
    say(text);
  }
  return next;
}

/* Each place is written as it is found, since a damaged stack can end the walk with a crash. */
static void report_crash(int number, siginfo_t *info, void *context) {
  (void)context;
  uintptr_t address = (uintptr_t)info->si_addr;
  const char *cause = "other";
  if (number == SIGSEGV && info->si_code > 0 && info->si_code != SI_KERNEL) {
    if (address < 4096) cause = "null";
    if (address < stack_top && stack_top - address < STACK_REACH) cause = "stack";
  }
  uint64_t places[MOST_FRAMES];
  struct walk walk = {places, 0, 0};
  say("\n[labgrader crash] ");
  say(cause);
  _Unwind_Backtrace(say_place, &walk);
  say("\n");
  syscall(SYS_tkill, syscall(SYS_gettid), number);
}

static void watch_for_crashes(void) {
  static char spare_stack[1 << 16];
  static const int crashes[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT, SIGTRAP};
  stack_t stack = {.ss_sp = spare_stack, .ss_size = sizeof spare_stack};
  struct sigaction action = {.sa_sigaction = report_crash,
                             .sa_flags = SA_SIGINFO | SA_ONSTACK | SA_RESETHAND};
  stack_top = (uintptr_t)__builtin_frame_address(0);
  sigaltstack(&stack, NULL);
  for (size_t i = 0; i < sizeof crashes / sizeof *crashes; i++)
    sigaction(crashes[i], &action, NULL);
}

/* Each thread would otherwise reserve all of a large `stack_mb`. */
#pragma weak pthread_attr_setstacksize
int set_thread_defaults(const pthread_attr_t *) __asm__("pthread_setattr_default_np")
    __attribute__((weak));

__attribute__((constructor(101))) static void usual_thread_stacks(void) {
  pthread_attr_t usual;
  if (!set_thread_defaults || pthread_attr_init(&usual)) return;
  pthread_attr_setstacksize(&usual, 8 << 20);
  set_thread_defaults(&usual);
}

/* The library's own insists on /tmp, which is closed to the program. */
__attribute__((weak)) FILE *tmpfile(void) {
  char name[4096];
  snprintf(name, sizeof name, "%s/tmpfileXXXXXX", getenv("TMPDIR") ? getenv("TMPDIR") : ".");
  int fd = mkstemp(name);
  return fd < 0 || unlink(name) ? NULL : fdopen(fd, "w+b");
}

/* Sets UBSan's report apart from what the program was printing. */
void __ubsan_on_report(void);
void __ubsan_on_report(void) { say("\n[labgrader finding]\n"); }

/* std::ios_base::sync_with_stdio(false) would give cout a buffer that a crash loses. */
_Bool keep_in_step(_Bool wanted) __asm__("_ZNSt8ios_base15sync_with_stdioEb");
__attribute__((weak)) _Bool keep_in_step(_Bool wanted) {
  (void)wanted;
  return 1;
}
#else
int labgrader_trace(uint64_t *places) {
  (void)places;
  return 0;
}

static void watch_for_crashes(void) {}
#endif

__attribute__((constructor(101))) static void prepare(void) {
  setvbuf(stdout, NULL, _IONBF, 0);
  watch_for_crashes();
}
