// Modes, times, sizes, locks and temporary files.
#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>
#include <utime.h>

static void show(const char *name) {
  struct stat facts;
  stat(name, &facts);
  printf("%o %ld %ld\n", facts.st_mode & 0777, facts.st_mtime < 9999 ? facts.st_mtime : 0,
         S_ISREG(facts.st_mode) ? facts.st_size : 0);
}

int main(int argc, char **argv) {
  int status, fd;
  umask(077);
  fd = open("f", O_CREAT | O_RDWR, 0666), show("f");
  mkdir("d", 0777), show("d");
  chmod("f", 0754), show("f");
  fchmod(fd, 0640), show("f");
  truncate("f", 5), show("f");
  posix_fallocate(fd, 0, 9), show("f");
  utime("f", &(struct utimbuf){1, 2}), show("f");
  utimes("f", (struct timeval[]){{3, 0}, {4, 0}}), show("f");
  futimens(fd, (struct timespec[]){{5, 0}, {0, UTIME_OMIT}}), show("f");
  printf("%d %d\n", chmod("none", 0600), access("f", X_OK));

  struct flock whole = {.l_type = F_WRLCK};
  flock(fd, LOCK_EX);
  fcntl(fd, F_SETLK, &whole);
  if (fork() == 0) {
    int other = open("f", O_RDWR);
    _exit(-flock(other, LOCK_EX | LOCK_NB) - 2 * fcntl(other, F_SETLK, &whole));
  }
  wait(&status);
  printf("locks held %d\n", WEXITSTATUS(status));

  FILE *temporary = tmpfile();
  fputs("7", temporary), rewind(temporary), fscanf(temporary, "%d", &status);
  fscanf(fopen("/dev/stdin", "r"), "%d", &fd);
  fflush(stdout);
  fprintf(fopen("/dev/stdout", "a"), "%d %d %s\n", status, fd, argv[0]);
}
