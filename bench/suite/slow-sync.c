// Preloaded into a process, this makes each of its disk syncs take 2 ms longer, as on a network disk.
#define _GNU_SOURCE
#include <sys/syscall.h>
#include <unistd.h>

static int slowly(long call, int file) {
  usleep(2000);
  return syscall(call, file);
}

int fsync(int file) { return slowly(SYS_fsync, file); }
int fdatasync(int file) { return slowly(SYS_fdatasync, file); }
