// libnvidia-ml for the card of driver.c, which is a MIG instance if the setting `is_mig` says so.
#include "settings.h"

enum { NOT_SUPPORTED = 3, NOT_FOUND = 6, INSUFFICIENT_SIZE = 7 };
// Handles.
enum { WHOLE_CARD = 1, INSTANCE = 2 };

typedef struct {
  unsigned pid;
  unsigned long long bytes;
  unsigned gpu_instance, compute_instance;
} Process;

DOES_NOTHING(nvmlInit_v2)
DOES_NOTHING(nvmlShutdown)

int nvmlDeviceGetHandleByUUID(const char* uuid, long* device) {
  int is_mig = setting("is_mig", 0);
  if (strncmp(uuid, is_mig ? "MIG-" : "GPU-", 4) != 0) return NOT_FOUND;
  if (strcmp(uuid + 4, "abababab-abab-abab-abab-abababababab") != 0) return NOT_FOUND;
  *device = is_mig ? INSTANCE : WHOLE_CARD;
  return 0;
}

int nvmlDeviceIsMigDeviceHandle(long device, unsigned* is_instance) {
  *is_instance = device == INSTANCE;
  return 0;
}

int nvmlDeviceGetDeviceHandleFromMigDeviceHandle(long instance, long* card) {
  *card = WHOLE_CARD;
  return 0;
}

// What only a whole card tells.
#define SENSOR(declaration, reading) \
  int declaration { \
    MAY_FAIL; \
    if (device == INSTANCE) return NOT_SUPPORTED; \
    *value = reading; \
    return 0; \
  }

SENSOR(nvmlDeviceGetTemperature(long device, int sensor, unsigned* value), 41)
SENSOR(nvmlDeviceGetPowerUsage(long device, unsigned* value), 70000)

// The one process that it lists is the setting `worker_pid`, which holds `worker_bytes`.
int nvmlDeviceGetComputeRunningProcesses_v3(long device, unsigned* count, Process* processes) {
  if (device == WHOLE_CARD && setting("is_mig", 0)) return NOT_SUPPORTED;
  unsigned room = *count;
  *count = 1;
  if (room == 0) return INSUFFICIENT_SIZE;
  processes[0] = (Process){setting("worker_pid", 0), setting("worker_bytes", 0)};
  return 0;
}
