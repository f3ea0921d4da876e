// Signals that interrupt what waits at home, and nothing else.
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

static volatile sig_atomic_t caught, value;
static void count(int number) { caught++; }
static void take(int number, siginfo_t *info, void *context) { value = info->si_value.sival_int; }
static void handle(int number) { sigaction(number, &(struct sigaction){.sa_handler = count}, NULL); }
static void every(int micro) { setitimer(ITIMER_REAL, &(struct itimerval){{0, micro}, {0, micro}}, 0); }

int main(void) {
  int failed = 0, status, ends[2];
  char byte;
  handle(SIGCHLD);
  handle(SIGALRM);
  every(2000);
  for (int round = 0; round < 10; round++) {
    for (int i = 0; i < 8; i++) {
      pid_t child = fork();
      if (child == 0) _exit(0);
      failed += child < 0 || kill(child, 0) < 0;
      failed += mkdir("d", 0777) || close(open("d/f", O_CREAT | O_EXCL | O_WRONLY, 0666));
      failed += chmod("d/f", 0600) || rename("d/f", "d/g") || unlink("d/g") || rmdir("d");
    }
    while (wait(NULL) > 0 || errno == EINTR) {}
  }
  printf("failed %d\n", failed);
  pipe(ends);
  printf("read %d", (int) read(ends[0], &byte, 1));
  printf(" %s\n", strerror(errno));
  printf("sleep %d\n", usleep(900000));
  every(0);
  signal(SIGCHLD, SIG_DFL);

  pid_t child = fork();
  if (child == 0) _exit(sleep(20));
  kill(child, SIGSTOP);
  waitpid(child, &status, WUNTRACED);
  printf("stopped %d\n", WIFSTOPPED(status));
  kill(child, SIGCONT);
  waitpid(child, &status, WCONTINUED);
  printf("continued %d\n", WIFCONTINUED(status));
  kill(child, SIGTERM);
  waitpid(child, &status, 0);
  printf("ended by %d\n", WTERMSIG(status));
  printf("gone %d", kill(child, 0));
  printf(" %s\n", strerror(errno));

  sigaction(SIGUSR1, &(struct sigaction){.sa_sigaction = take, .sa_flags = SA_SIGINFO}, NULL);
  sigqueue(getpid(), SIGUSR1, (union sigval){42});
  sigset_t set;
  sigemptyset(&set);
  sigaddset(&set, SIGUSR2);
  sigprocmask(SIG_BLOCK, &set, NULL);
  raise(SIGUSR2);
  struct signalfd_siginfo info = {0};
  read(signalfd(-1, &set, 0), &info, sizeof info);
  printf("value %d, signal %d\n", value, info.ssi_signo);
}
