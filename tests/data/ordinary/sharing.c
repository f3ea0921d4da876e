// Processes that share memory and semaphores, and draw random numbers.
#include <fcntl.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

int main(void) {
  char name[40];
  srand(time(NULL));
  pid_t parent = getpid();
  snprintf(name, sizeof name, "/ordinary-test-%d", parent);
  int fd = shm_open(name, O_CREAT | O_EXCL | O_RDWR, 0600);
  ftruncate(fd, 4096);
  sem_t *turn = sem_open(name, O_CREAT | O_EXCL, 0600, 0);
  pid_t child = fork();
  int *shared = mmap(0, 4096, PROT_READ | PROT_WRITE, MAP_SHARED, shm_open(name, O_RDWR, 0), 0);
  if (child == 0) {
    shared[0] = getpid(), shared[1] = getppid() == parent && !kill(parent, 0);
    sem_post(sem_open(name, 0));
    usleep(900000);
    _exit(0);
  }
  sem_wait(turn);
  usleep(20000);
  printf("%d %d, still asleep %d\n", shared[0] == child, shared[1], !waitpid(child, 0, WNOHANG));
  kill(child, SIGKILL);
  printf("%d %d", sem_unlink(name), shm_unlink(name));
  printf(" %d\n", shm_open(name, O_RDWR, 0));
}
