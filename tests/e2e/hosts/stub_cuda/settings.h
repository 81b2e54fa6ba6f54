// How a test steers the stubs: each setting is a file in the folder SETTINGS that holds a number.
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

// Read at every call, so that a test can change it while the server runs.
static long setting(const char* name, long otherwise) {
  char path[4096], text[32] = "";
  snprintf(path, sizeof path, "%s/%s", SETTINGS, name);
  int file = open(path, O_RDONLY | O_CLOEXEC);
  if (file < 0) return otherwise;
  long length = read(file, text, sizeof text - 1);
  close(file);
  return length > 0 ? atol(text) : otherwise;
}

// A setting with a function's name is the status that the function fails with.
#define MAY_FAIL \
  do { \
    int status = setting(__func__, 0); \
    if (status) return status; \
  } while (0)

// A function that ignores its arguments.
#define DOES_NOTHING(name) \
  int name() { \
    MAY_FAIL; \
    return 0; \
  }

// As in 90 for compute capability 9.0.
#define CAPABILITY setting("capability", 90)
// As in 13000 for CUDA 13.0.
#define DRIVER_VERSION setting("driver_version", 13000)
#define IS_EXCLUSIVE setting("is_exclusive", 0)
