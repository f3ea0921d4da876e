/* The fork server. The first process never runs the student's code: it forks a child for each
   check, counts what a run of many calls prints, and reports how the child ended. */
#include "channel.h"

/* Shared with the child, so that a crash loses no finished result. */
static struct shared {
  char busy, flooded, quit;
  size_t printed, tail_size, pending_size;
  char tail[1 << 14], pending[1 << 16];
} *shared;
static size_t most_output;

#ifdef _WIN32
static void fork_for_each_check(void) {
  static struct shared own;
  shared = &own;
  receive();
}
static void limit_time(uint32_t milliseconds) { (void)milliseconds; }
static void divert_output(int diverted) { (void)diverted; }
static void count_output(void) {}
static void insist_on_little_memory(void) {}
static int is_time_to_report(void) { return 1; }
#else
#include <poll.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <sys/wait.h>

SYSTEM_CALL(fork);
SYSTEM_CALL(pipe);
SYSTEM_CALL(poll);

enum { REPORT_MICROSECONDS = 20000, LOOK_MILLISECONDS = 200 };
static int sink[2], printing;
static long most_kilobytes;

/* Empty the sink, keeping its last words. Says whether there was much in it. */
static int drain(void) {
  char chunk[sizeof shared->tail];
  ssize_t size;
  size_t before = shared->printed;
  while (!shared->flooded && (size = system_read(sink[0], chunk, sizeof chunk)) > 0) {
    size_t held = shared->tail_size % (sizeof chunk + 1), room = sizeof chunk - size;
    size_t kept = held < room ? held : room;
    if (kept < held) memmove(shared->tail, shared->tail + held - kept, kept);
    memcpy(shared->tail + kept, chunk, size);
    shared->tail_size = kept + size;
    shared->printed += size;
    shared->flooded = shared->printed > most_output;
  }
  return shared->printed - before >= sizeof chunk;
}

static int try_lock(void) { return !__atomic_test_and_set(&shared->busy, __ATOMIC_ACQUIRE); }
static void unlock(void) { __atomic_clear(&shared->busy, __ATOMIC_RELEASE); }

static int wait_for(pid_t child, int life) {
  struct pollfd watched[] = {{life, POLLIN, 0}, {sink[0], POLLIN, 0}};
  int status = 0;
  while (!watched[0].revents && !shared->flooded) {
    if (system_poll(watched, 2, LOOK_MILLISECONDS) == 0 && waitpid(child, &status, WNOHANG) > 0)
      return status;
    if (!watched[1].revents) continue;
    int much = 0;
    if (try_lock()) much = drain(), unlock();
    if (!much) system_poll(watched, 1, 1); /* let small writes gather */
  }
  if (!shared->flooded) waitpid(child, &status, 0);
  return status;
}

static void report_end(int status, int life) {
  struct pollfd held = {life, POLLIN, 0};
  int alone = system_poll(&held, 1, 0) > 0; /* or else the child left a process behind */
  drain();
  if (shared->pending_size <= sizeof shared->pending && shared->pending_size)
    send_message('P', shared->pending, shared->pending_size);
  if (shared->tail_size <= sizeof shared->tail && !shared->flooded)
    write_all(2, shared->tail, shared->tail_size);
  labgrader_put_integer(WIFSIGNALED(status) ? -WTERMSIG(status) : WEXITSTATUS(status));
  labgrader_put_bool(shared->flooded);
  labgrader_put_bool(shared->quit && alone);
  send_reply('E');
}

static void limit_time(uint32_t milliseconds) {
  struct itimerval timer = {{0, 0}, {milliseconds / 1000, milliseconds % 1000 * 1000}};
  setitimer(ITIMER_PROF, &timer, NULL);
}

/* Returns only in a child. */
static void fork_for_each_check(void) {
  shared = mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANON, -1, 0);
  if (shared == MAP_FAILED || system_pipe(sink)) _exit(1);
  fcntl(sink[0], F_SETFL, O_NONBLOCK);
  printing = fcntl(2, F_DUPFD_CLOEXEC, 100);
  most_kilobytes = atol(getenv("LABGRADER_SERVE"));
  while (receive() == 'S') {
    uint32_t milliseconds = take_count();
    most_output = take_count();
    memset(shared, 0, __builtin_offsetof(struct shared, tail));
    int life[2];
    pid_t child = system_pipe(life) ? -1 : system_fork();
    if (child < 0) break;
    system_close(life[child ? 1 : 0]);
    if (child == 0) {
      limit_time(milliseconds);
      return;
    }
    report_end(wait_for(child, life[0]), life[0]);
    system_close(life[0]);
  }
  _exit(1);
}

static void divert_output(int diverted) {
  fflush(stdout);
  dup2(diverted ? sink[1] : printing, 1);
  dup2(1, 2);
}

/* The end of one call among many: the next may print as much again. */
static void count_output(void) {
  while (!try_lock()) sched_yield();
  drain();
  if (shared->flooded) _exit(1);
  shared->printed = shared->tail_size = 0;
  unlock();
}

/* A sanitized build that stands in for a plain one gives up before the plain one's limit. */
static void insist_on_little_memory(void) {
  struct rusage usage;
  if (most_kilobytes && !getrusage(RUSAGE_SELF, &usage) && usage.ru_maxrss > most_kilobytes)
    _exit(1);
}

static int is_time_to_report(void) {
  static int64_t due;
  struct timeval now;
  gettimeofday(&now, NULL);
  int64_t microseconds = now.tv_sec * (int64_t)1000000 + now.tv_usec;
  if (microseconds < due && due - microseconds <= REPORT_MICROSECONDS) return 0;
  due = microseconds + REPORT_MICROSECONDS;
  return 1;
}
#endif
