// Fills some device memory and reads it back. It links no runtime, so only `remgpu run` can give it one.
#define _GNU_SOURCE
#include <assert.h>
#include <dlfcn.h>
#include <string.h>

enum { TO_HOST = 2 };

int main(void) {
  int (*allocate)(void**, size_t) = dlsym(RTLD_DEFAULT, "cudaMalloc");
  int (*fill)(void*, int, size_t) = dlsym(RTLD_DEFAULT, "cudaMemset");
  int (*copy)(void*, const void*, size_t, int) = dlsym(RTLD_DEFAULT, "cudaMemcpy");
  assert(allocate && fill && copy);

  void* memory;
  char found[4] = "";
  assert(allocate(&memory, 3) == 0);
  assert(fill(memory, 'x', 3) == 0);
  assert(copy(found, memory, 3, TO_HOST) == 0);
  assert(strcmp(found, "xxx") == 0);
}
