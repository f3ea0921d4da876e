/* A process id, and a clock that starts where the seed says, and that sleeping moves on at once. */
#pragma once
#include "draws.h"

#include <errno.h>
#include <signal.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <time.h>
#include <unistd.h>

#define SECOND 1000000000LL
enum { EARLIEST = 1700000000, SPAN = 400000000, PATIENT_LOOKS = 200, NO_SUCH_PROCESS = 1 << 22 };

static int64_t now, began, slept;
static uint32_t looks;
static pid_t process;       /* the made-up id */
static pid_t first_process; /* the real id behind it, once the program has forked */
static int really_sleeps;

/* It starts early in a second, so two looks in a row see the same one, as they nearly always do. */
static void begin_clock(void) {
    now = (EARLIEST + entropy() % SPAN) * SECOND;
    now += entropy() % (SECOND / 2);
    began = now - entropy() % (SECOND / 10);
    process = NO_SUCH_PROCESS + entropy() % NO_SUCH_PROCESS;
}

static void skip(int64_t nanoseconds) {
    if (nanoseconds > 0) {
        now += nanoseconds;
        slept += nanoseconds;
    }
}

static void wait_for_typing(void) { skip(SECOND + entropy() % (4 * SECOND)); }

/* A program that keeps looking is waiting for time to pass. */
static int64_t look(void) {
    return now += 1000 + entropy() % 50000 + (++looks > PATIENT_LOOKS ? SECOND / 100 : 0);
}

static int64_t read_clock(clockid_t id) {
    int counts_work = id == CLOCK_PROCESS_CPUTIME_ID || id == CLOCK_THREAD_CPUTIME_ID;
    return look() - (counts_work ? began + slept : 0);
}

int clock_gettime(clockid_t id, struct timespec *result) {
    int64_t reading = read_clock(id);
    *result = (struct timespec){reading / SECOND, reading % SECOND};
    return 0;
}

int timespec_get(struct timespec *result, int base) {
    clock_gettime(CLOCK_REALTIME, result);
    return base;
}

int gettimeofday(struct timeval *result, void *zone) {
    int64_t reading = look();
    *result = (struct timeval){reading / SECOND, reading % SECOND / 1000};
    return 0;
}

time_t time(time_t *result) {
    time_t seconds = look() / SECOND;
    return result ? *result = seconds : seconds;
}

clock_t clock(void) { return read_clock(CLOCK_PROCESS_CPUTIME_ID) / (SECOND / CLOCKS_PER_SEC); }

/* Sanitizers may ask before there is a play. */
pid_t getpid(void) {
    pid_t real = syscall(SYS_getpid);
    return process && (!first_process || real == first_process) ? process : real;
}

static pid_t real_process(pid_t id) {
    if (!id || id != process)
        return id;
    return first_process ? first_process : syscall(SYS_getpid);
}

int kill(pid_t id, int number) { return syscall(SYS_kill, real_process(id), number); }

int tgkill(pid_t id, pid_t thread, int number) {
    return syscall(SYS_tgkill, real_process(id), thread, number);
}

int clock_nanosleep(clockid_t id, int flags, const struct timespec *length, struct timespec *left) {
    int64_t wanted = length->tv_sec * SECOND + length->tv_nsec - (flags & TIMER_ABSTIME ? now : 0);
    struct timespec whole = {wanted / SECOND, wanted % SECOND}, rest = {0, 0};
    int error = really_sleeps && wanted > 0 ? REAL(clock_nanosleep)(id, 0, &whole, &rest) : 0;
    skip(wanted - (error ? rest.tv_sec * SECOND + rest.tv_nsec : 0));
    if (error && left)
        *left = rest;
    return error;
}

int nanosleep(const struct timespec *length, struct timespec *left) {
    int error = clock_nanosleep(CLOCK_REALTIME, 0, length, left);
    if (error)
        errno = error;
    return error ? -1 : 0;
}

int usleep(useconds_t microseconds) {
    return nanosleep(&(struct timespec){microseconds / 1000000, microseconds % 1000000 * 1000}, 0);
}

unsigned sleep(unsigned seconds) {
    struct timespec left = {0, 0};
    return nanosleep(&(struct timespec){seconds, 0}, &left) ? left.tv_sec : 0;
}
