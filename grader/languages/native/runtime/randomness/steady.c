/* Preloaded into a program that seeds a generator, so that every run draws alike. Unlike control.c,
 * it leaves the streams alone. */
#define _GNU_SOURCE
#undef _FORTIFY_SOURCE
#include "clock.h"
#include "draws.h"

__attribute__((constructor)) static void enter(void) {
    begin_draws(0, 0, 0);
    begin_clock();
}

/* From here on another process or a signal may act during a sleep, so sleeps must be real. */
unsigned alarm(unsigned seconds) {
    really_sleeps = 1;
    return REAL(alarm)(seconds);
}

int setitimer(__itimer_which_t which, const struct itimerval *wanted, struct itimerval *old) {
    really_sleeps |= which == ITIMER_REAL;
    return syscall(SYS_setitimer, which, wanted, old);
}

/* A child goes by its real id, which its parent is told. The first process keeps its made-up one. */
pid_t fork(void) {
    really_sleeps = 1;
    if (!first_process)
        first_process = syscall(SYS_getpid);
    return REAL(fork)();
}

pid_t getppid(void) {
    pid_t parent = syscall(SYS_getppid);
    return parent == first_process ? process : parent;
}
