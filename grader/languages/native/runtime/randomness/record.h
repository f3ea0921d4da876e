/* What the parts of the preloaded library share. guest/chance_plays.py has the same numbers. */
#pragma once
#include <dlfcn.h>
#include <stddef.h>
#include <stdint.h>

/* The C library's own version of a function that is replaced here. */
#define REAL(name)                                          \
    ({                                                      \
        static __typeof__(name) *real;                      \
        real ? real : (real = dlsym(RTLD_NEXT, #name));     \
    })

enum { MOST_DRAWS = 512, MOST_SEEDS = 8, MOST_ASKS = 32, MOST_OUTPUT = 32768 };
enum ending { FINISHED, WAITING, CRASHED, TIMED_OUT, OVERFLOWED };

/* What one play did. It is sent as it is, with the output after it. */
struct record {
    uint32_t ending, drawn, seed_count, ask_count, output_size;
    uint32_t seeds[MOST_SEEDS]; /* of the generators that were drawn from */
    uint32_t asks[MOST_ASKS];   /* how much had been printed at each request for input */
};

static struct record unsent, *record = &unsent;
