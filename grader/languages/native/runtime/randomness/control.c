/* A library that is preloaded into a compiled program. Its way in, `enter`, runs
 * before any code of the program's.
 *
 * GRADER_CHANCE holds a seed and the chosen draws of one play. Where it is `serve`, this process
 * instead forks one play after another; chance/server.py describes the messages.
 */
#define _GNU_SOURCE
#undef _FORTIFY_SOURCE
#include "clock.h"
#include "draws.h"
#include "record.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MOST_MESSAGE = 1 << 24, LOST = 125 };

struct order {
    uint32_t seed, milliseconds, draw_count, typed_size;
    uint32_t draws[]; /* and then the lines to type, padded to a whole word */
};

static FILE *first_stdin;
static const char *typed, *typed_end; /* null unless the play is served */
static int requests, replies, output[2];

static ssize_t next_line(char *buffer, size_t room) {
    int printed = 0;
    ioctl(STDOUT_FILENO, FIONREAD, &printed);
    if (record->ask_count < MOST_ASKS)
        record->asks[record->ask_count++] = printed;
    if (typed == typed_end) {
        record->ending = WAITING;
        _exit(0);
    }
    size_t size = (char *)memchr(typed, '\n', typed_end - typed) + 1 - typed;
    size = size < room ? size : room;
    memcpy(buffer, typed, size);
    typed += size;
    return size;
}

ssize_t read(int fd, void *buffer, size_t room) {
    if (fd != STDIN_FILENO)
        return syscall(SYS_read, fd, buffer, room);
    wait_for_typing();
    return typed ? next_line(buffer, room) : syscall(SYS_read, fd, buffer, room);
}

static ssize_t read_stdin(void *unused, char *buffer, size_t room) {
    return read(STDIN_FILENO, buffer, room);
}

/* stdio reads without calling `read`, so stdin is replaced. std::cin may hold on to the old one. */
static FILE *current(FILE *stream) { return stream == first_stdin ? stdin : stream; }
int getc(FILE *stream) { return fgetc(current(stream)); }
int ungetc(int byte, FILE *stream) { return REAL(ungetc)(byte, current(stream)); }

size_t fread(void *buffer, size_t size, size_t count, FILE *stream) {
    return REAL(fread)(buffer, size, count, current(stream));
}

static void take_over_streams(void) {
    first_stdin = stdin;
    stdin = fopencookie(NULL, "r", (cookie_io_functions_t){.read = read_stdin});
    stdin->_fileno = STDIN_FILENO;
    setvbuf(stdout, NULL, _IONBF, 0);
}

static void receive(void *buffer, size_t size) {
    for (ssize_t got; size; buffer = (char *)buffer + got, size -= got)
        if ((got = read(requests, buffer, size)) <= 0)
            _exit(0);
}

static void send(const char *buffer, size_t size) {
    for (ssize_t sent; size; buffer += sent, size -= sent)
        if ((sent = write(replies, buffer, size)) <= 0)
            _exit(LOST);
}

static void become_play(const struct order *order) {
    uint32_t limit = order->milliseconds;
    close(requests);
    close(replies);
    typed = (const char *)(order->draws + order->draw_count);
    typed_end = typed + order->typed_size;
    begin_draws(order->seed, order->draws, order->draw_count);
    begin_clock();
    setitimer(ITIMER_PROF, &(struct itimerval){.it_value = {limit / 1000, limit % 1000 * 1000}}, 0);
}

/* Wait for the play to end, and write its record and output at `reply`. */
static struct record *conclude(pid_t play, char *reply) {
    struct record *result = (struct record *)reply;
    char *text = reply + sizeof *record, spilt[4096];
    int status;
    if (play < 0 || waitpid(play, &status, 0) < 0)
        _exit(LOST);
    *result = *record;
    ssize_t size = read(output[0], text, MOST_OUTPUT);
    result->output_size = size > 0 ? size : 0;
    if (WIFSIGNALED(status))
        result->ending = WTERMSIG(status) == SIGPROF ? TIMED_OUT : CRASHED;
    while (size == MOST_OUTPUT && read(output[0], spilt, sizeof spilt) > 0)
        result->ending = OVERFLOWED;
    return result;
}

static size_t whole_words(size_t size) { return (size + 3) / 4 * 4; }

static void *new_memory(size_t size, int sharing) {
    void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, sharing | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED)
        _exit(LOST);
    return memory;
}

/* Do once what every play would otherwise do for itself. */
static void warm_up(void) {
    static char unused;
    void (*start_streams)(void *) = dlsym(RTLD_DEFAULT, "_ZNSt8ios_base4InitC1Ev");
    if (start_streams)
        start_streams(&unused);
    srand(1);
    ungetc(EOF, stdin);
}

/* Returns only in a play, which goes on to the program's `main`. */
static void serve(void) {
    /* Shared, so that a fork has fewer pages to copy. */
    char *orders = new_memory(MOST_MESSAGE / 16, MAP_SHARED);
    char *reply = new_memory(MOST_MESSAGE / 4, MAP_SHARED);
    record = new_memory(sizeof *record, MAP_SHARED);
    requests = dup(STDIN_FILENO);
    replies = dup(STDOUT_FILENO);
    if (pipe2(output, O_NONBLOCK))
        _exit(LOST);
    dup2(open("/dev/null", O_RDONLY), STDIN_FILENO);
    dup2(output[1], STDOUT_FILENO);
    dup2(output[1], STDERR_FILENO);
    for (;;) {
        uint32_t size, used = sizeof used;
        receive(&size, sizeof size);
        receive(orders, size);
        for (char *next = orders; next < orders + size;) {
            const struct order *order = (struct order *)next;
            memset(record, 0, sizeof *record);
            pid_t play = fork();
            if (play == 0)
                return become_play(order);
            const struct record *result = conclude(play, reply + used);
            used += sizeof *result + whole_words(result->output_size);
            next = (char *)(order->draws + order->draw_count) + whole_words(order->typed_size);
            if (result->ending >= TIMED_OUT || used > MOST_MESSAGE / 8)
                break;
        }
        *(uint32_t *)reply = used - sizeof used;
        send(reply, used);
    }
}

static void play_once(char *numbers) {
    static uint32_t draws[MOST_DRAWS];
    uint32_t seed = strtoul(numbers, &numbers, 10), count = 0;
    while (*numbers && count < MOST_DRAWS)
        draws[count++] = strtoul(numbers, &numbers, 10);
    begin_draws(seed, draws, count);
    begin_clock();
}

__attribute__((constructor)) static void enter(void) {
    char *orders = getenv("GRADER_CHANCE");
    if (!orders)
        return;
    /* Served or not, a play starts from the same state. */
    warm_up();
    take_over_streams();
    if (strcmp(orders, "serve"))
        play_once(orders);
    else
        serve();
}
