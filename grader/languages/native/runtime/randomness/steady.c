/* Preloaded into a program that seeds a generator from the clock or the system, so that every run
 * draws alike. Unlike control.c, it leaves the streams alone. */
#define _GNU_SOURCE
#undef _FORTIFY_SOURCE
#include "clock.h"
#include "draws.h"

__attribute__((constructor)) static void enter(void) {
    begin_draws(0, 0, 0);
    begin_clock();
}
