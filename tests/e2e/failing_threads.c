// Preloaded into a server. While the file `no-threads` is in the working directory, no thread can
// be started, as when a cgroup's pids.max has been reached.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <unistd.h>

typedef void* w;

int pthread_create(w thread, w attributes, w start, w argument) {
  if (access("no-threads", F_OK) == 0) return EAGAIN;
  int (*real)(w, w, w, w) = dlsym(RTLD_NEXT, "pthread_create");
  return real(thread, attributes, start, argument);
}
