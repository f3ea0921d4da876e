/* System calls under names that a student's own `read` or `fork` can't take over. */
#ifndef LABGRADER_SYSTEM_H
#define LABGRADER_SYSTEM_H

#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#ifdef __GLIBC__
#define SYSTEM_CALL(name) extern __typeof__(name) system_##name __asm__("__" #name)
#else
#define SYSTEM_CALL(name) static __typeof__(name) *const system_##name __attribute__((unused)) = name
#endif

SYSTEM_CALL(read);
SYSTEM_CALL(write);
SYSTEM_CALL(close);

enum { MOST_FRAMES = 48 };

/* The places in the program that are on the stack, innermost first, as its line table has them. */
int labgrader_trace(uint64_t *places);

#endif
