// Preloaded, this makes the kernel's Landlock look like its first version, as in Linux 5.13 to 5.18.
// A later kernel treats a program that asks for no more than that just as those did.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <sys/syscall.h>

enum { ASKS_FOR_VERSION = 1 };

long syscall(long number, long a, long b, long c, long d, long e, long f) {
  if (number == SYS_landlock_create_ruleset && (int)c == ASKS_FOR_VERSION) return 1;
  static long (*real)(long, ...);
  if (!real) real = dlsym(RTLD_NEXT, "syscall");
  return real(number, a, b, c, d, e, f);
}
