/* Random numbers. Generators are the real ones, except where the grader has chosen a draw. */
#pragma once
#include "record.h"

#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/types.h>
#include <unistd.h>

enum { DEVICE_WORDS = 4096 };

struct generator {
    uint32_t seed;
    int noted;
};

static uint64_t state;
static const uint32_t *chosen;
static uint32_t chosen_count;
static struct generator classic = {1, 0}, congruential;

static void begin_draws(uint32_t seed, const uint32_t *draws, uint32_t count) {
    state = seed;
    chosen = draws;
    chosen_count = count;
}

/* SplitMix64, so that neighbouring seeds give unrelated plays. */
static uint32_t entropy(void) {
    uint64_t mixed = state += 0x9e3779b97f4a7c15;
    mixed = (mixed ^ mixed >> 30) * 0xbf58476d1ce4e5b9;
    mixed = (mixed ^ mixed >> 27) * 0x94d049bb133111eb;
    return (mixed ^ mixed >> 31) >> 32;
}

static uint32_t draw(uint32_t natural) {
    uint32_t index = record->drawn++;
    return index < chosen_count ? chosen[index] : natural;
}

/* The grader chooses draws only once it has seen that no seed comes twice. */
static uint32_t draw_from(struct generator *generator, uint32_t natural) {
    if (!generator->noted && record->seed_count < MOST_SEEDS)
        record->seeds[record->seed_count++] = generator->seed;
    generator->noted = 1;
    return draw(natural);
}

void srandom(unsigned seed) {
    classic = (struct generator){seed, 0};
    REAL(srandom)(seed);
}

void srand(unsigned seed) { srandom(seed); }
long random(void) { return draw_from(&classic, REAL(random)() << 1) >> 1; }
int rand(void) { return random(); }

int rand_r(unsigned *seed) {
    struct generator own = {*seed, 0};
    return draw_from(&own, (uint32_t)REAL(rand_r)(seed) << 1) >> 1;
}

void srand48(long seed) {
    congruential = (struct generator){seed, 0};
    REAL(srand48)(seed);
}

long mrand48(void) { return (int32_t)draw_from(&congruential, REAL(mrand48)()); }
long lrand48(void) { return (uint32_t)mrand48() >> 1; }

double drand48(void) {
    double natural = REAL(drand48)();
    uint32_t high = natural * 0x1p32, drawn = draw_from(&congruential, high);
    return drawn == high ? natural : drawn * 0x1p-32;
}

uint32_t arc4random(void) { return draw(entropy()); }
uint32_t arc4random_uniform(uint32_t bound) { return (uint64_t)arc4random() * bound >> 32; }

void arc4random_buf(void *buffer, size_t size) {
    for (size_t done = 0; done < size; done += 4) {
        uint32_t word = arc4random();
        memcpy((char *)buffer + done, &word, size - done < 4 ? size - done : 4);
    }
}

ssize_t getrandom(void *buffer, size_t size, unsigned flags) {
    arc4random_buf(buffer, size);
    return size;
}

int getentropy(void *buffer, size_t size) {
    arc4random_buf(buffer, size);
    return 0;
}

/* std::random_device of libstdc++: _M_getval, _M_init, _M_fini and _M_getentropy. */
unsigned _ZNSt13random_device9_M_getvalEv(void *device) { return arc4random(); }
void _ZNSt13random_device7_M_initERKNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEE(
    void *device, void *token) {}
void _ZNSt13random_device7_M_finiEv(void *device) {}
double _ZNKSt13random_device13_M_getentropyEv(void *device) { return 32; }

static int is_device(const char *path) {
    return !strcmp(path, "/dev/urandom") || !strcmp(path, "/dev/random");
}

/* A pipe that holds the device's first bytes. */
static int open_device(void) {
    uint32_t words[DEVICE_WORDS];
    int ends[2];
    if (pipe2(ends, O_NONBLOCK))
        return -1;
    for (int index = 0; index < DEVICE_WORDS; index++)
        words[index] = entropy();
    ssize_t written = write(ends[1], words, sizeof words);
    close(ends[1]);
    return written > 0 ? ends[0] : -1;
}

int open(const char *path, int flags, ...) {
    va_list rest;
    va_start(rest, flags);
    mode_t mode = flags & O_CREAT ? va_arg(rest, mode_t) : 0600;
    va_end(rest);
    return is_device(path) ? open_device() : openat(AT_FDCWD, path, flags, mode);
}

FILE *fopen(const char *path, const char *mode) {
    return is_device(path) ? fdopen(open_device(), "r") : REAL(fopen)(path, mode);
}

int open64(const char *path, int flags, ...) __attribute__((alias("open")));
FILE *fopen64(const char *path, const char *mode) __attribute__((alias("fopen")));
