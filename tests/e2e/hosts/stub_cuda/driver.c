// libcuda with one card, whose memory is the host's. Copies happen at once. remgpu's own kernels do
// nothing, and guests.c has those of unmodified programs.
#include <time.h>

#include "settings.h"

enum {
  INVALID_VALUE = 1,
  OUT_OF_MEMORY = 2,
  DEVICE_UNAVAILABLE = 46,
  INVALID_IMAGE = 200,
  NO_BINARY_FOR_GPU = 209,
  INVALID_PTX = 218,
  UNSUPPORTED_PTX_VERSION = 222,
  NOT_FOUND = 500,
  NOT_READY = 600,
  ILLEGAL_ADDRESS = 700,
};
static const long TOTAL_BYTES = 16L << 30;

// A function whose first argument receives a handle to zeroed memory.
#define MAKES_HANDLE(name) \
  int name(void** handle) { \
    MAY_FAIL; \
    *handle = calloc(1, 64); \
    return 0; \
  }

int cuGetErrorName(int status, const char** name) {
  *name = status == OUT_OF_MEMORY             ? "CUDA_ERROR_OUT_OF_MEMORY"
          : status == DEVICE_UNAVAILABLE      ? "CUDA_ERROR_DEVICE_UNAVAILABLE"
          : status == UNSUPPORTED_PTX_VERSION ? "CUDA_ERROR_UNSUPPORTED_PTX_VERSION"
          : status == ILLEGAL_ADDRESS         ? "CUDA_ERROR_ILLEGAL_ADDRESS"
                                              : NULL;
  return *name ? 0 : INVALID_VALUE;
}

// The card

DOES_NOTHING(cuInit)
DOES_NOTHING(cuCtxSetCurrent)

int cuDriverGetVersion(int* version) {
  *version = DRIVER_VERSION;
  return 0;
}

int cuDeviceGetCount(int* count) {
  *count = 1;
  return 0;
}

int cuDeviceGet(int* device, int ordinal) {
  *device = ordinal;
  return 0;
}

int cuDeviceGetName(char* name, int room) {
  snprintf(name, room, "Stub card");
  return 0;
}

int cuDeviceGetUuid_v2(char* uuid) {
  memset(uuid, 0xab, 16);
  return 0;
}

int cuDeviceGetAttribute(int* value, int attribute) {
  enum { COMPUTE_MODE = 20, CAPABILITY_MAJOR = 75, CAPABILITY_MINOR = 76, HAS_POOLS = 115 };
  enum { EXCLUSIVE_PROCESS = 3 };
  switch (attribute) {
    case COMPUTE_MODE: *value = IS_EXCLUSIVE ? EXCLUSIVE_PROCESS : 0; break;
    case CAPABILITY_MAJOR: *value = CAPABILITY / 10; break;
    case CAPABILITY_MINOR: *value = CAPABILITY % 10; break;
    case HAS_POOLS: *value = 0; break;
    default: *value = 1024;
  }
  return 0;
}

int cuDevicePrimaryCtxRetain(void** context) {
  MAY_FAIL;
  // The server comes first. Only it is started with this variable.
  if (IS_EXCLUSIVE && !getenv("STUB_CUDA_SERVER")) return DEVICE_UNAVAILABLE;
  *context = malloc(1);
  return 0;
}

// Memory

int cuMemGetInfo_v2(size_t* free_bytes, size_t* total_bytes) {
  MAY_FAIL;
  *free_bytes = setting("free_bytes", TOTAL_BYTES);
  *total_bytes = TOTAL_BYTES;
  return 0;
}

#define ALLOCATES(name) \
  int name(void** memory, size_t bytes) { \
    MAY_FAIL; \
    return posix_memalign(memory, 256, bytes) ? OUT_OF_MEMORY : 0; \
  }
#define FREES(name) \
  int name(void* memory) { \
    free(memory); \
    return 0; \
  }
#define COPIES(name) \
  int name(void* to, const void* from, size_t bytes) { \
    MAY_FAIL; \
    memmove(to, from, bytes); \
    return 0; \
  }

ALLOCATES(cuMemAlloc_v2)
ALLOCATES(cuMemHostAlloc)
FREES(cuMemFree_v2)
FREES(cuMemFreeHost)
COPIES(cuMemcpyAsync)
COPIES(cuMemcpyHtoDAsync_v2)
COPIES(cuMemcpyDtoHAsync_v2)
COPIES(cuMemcpyDtoDAsync_v2)
DOES_NOTHING(cuMemHostRegister_v2)
DOES_NOTHING(cuMemHostUnregister)

int cuMemsetD8Async(void* to, unsigned char value, size_t count) {
  MAY_FAIL;
  memset(to, value, count);
  return 0;
}

int cuMemsetD32Async(unsigned* to, unsigned value, size_t count) {
  MAY_FAIL;
  for (size_t index = 0; index < count; index++) to[index] = value;
  return 0;
}

// Streams and events

// Work has its effect at once, but a stream or an event is busy until this time.
typedef struct {
  double until;
  struct Graph* capture;
} Timeline;

static Timeline default_stream;
// The status of every wait after a kernel has faulted.
static int fault;

static Timeline* timeline(Timeline* stream) { return stream ? stream : &default_stream; }

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec + time.tv_nsec * 1e-9;
}

#define QUERIES(name) \
  int name(Timeline* handle) { \
    MAY_FAIL; \
    return fault ? fault : timeline(handle)->until > now() ? NOT_READY : 0; \
  }
#define WAITS(name) \
  int name(Timeline* handle) { \
    MAY_FAIL; \
    while (timeline(handle)->until > now()) usleep(100); \
    return fault; \
  }
#define RECORDS(name) \
  int name(Timeline* event, Timeline* stream) { \
    MAY_FAIL; \
    event->until = timeline(stream)->until > now() ? timeline(stream)->until : now(); \
    return 0; \
  }

MAKES_HANDLE(cuStreamCreateWithPriority)
FREES(cuStreamDestroy_v2)
QUERIES(cuStreamQuery)
WAITS(cuStreamSynchronize)
MAKES_HANDLE(cuEventCreate)
FREES(cuEventDestroy_v2)
RECORDS(cuEventRecord)
RECORDS(cuEventRecordWithFlags)
QUERIES(cuEventQuery)
WAITS(cuEventSynchronize)

int cuEventElapsedTime(float* milliseconds, Timeline* start, Timeline* end) {
  MAY_FAIL;
  *milliseconds = (end->until - start->until) * 1000;
  return 0;
}

// Code, in the form that nvrtc.c gives it

int cuModuleLoadData(void** module, const char* image) {
  MAY_FAIL;
  int capability, version;
  if (sscanf(image, "cubin %d %d", &capability, &version) != 2) return INVALID_IMAGE;
  if (version / 1000 > DRIVER_VERSION / 1000) return INVALID_IMAGE;
  if (capability != CAPABILITY) return NO_BINARY_FOR_GPU;
  *module = malloc(1);
  return 0;
}

FREES(cuModuleUnload)
MAKES_HANDLE(cuModuleGetFunction)
DOES_NOTHING(cuFuncSetAttribute)
DOES_NOTHING(cuLaunchKernel)
DOES_NOTHING(cuLaunchCooperativeKernel)

int cuFuncGetAttribute(int* value, int attribute) {
  enum { MAX_THREADS_PER_BLOCK = 0 };
  *value = attribute == MAX_THREADS_PER_BLOCK ? 1024 : 0;
  return 0;
}

enum { CUBIN_BYTES = 32 };

int cuLinkCreate_v2(unsigned option_count, void* options, void* values, char** link) {
  MAY_FAIL;
  *link = calloc(1, CUBIN_BYTES);
  return 0;
}

int cuLinkAddData_v2(char* link, int kind, const char* ptx) {
  int capability, version;
  if (sscanf(ptx, "// ptx %d %d", &capability, &version) != 2) return INVALID_PTX;
  if (version > DRIVER_VERSION) return UNSUPPORTED_PTX_VERSION;
  if (capability > CAPABILITY) return INVALID_PTX;
  snprintf(link, CUBIN_BYTES, "cubin %ld %ld", CAPABILITY, DRIVER_VERSION);
  return 0;
}

int cuLinkComplete(char* link, char** cubin, size_t* bytes) {
  *cubin = link;
  *bytes = CUBIN_BYTES;
  return 0;
}

FREES(cuLinkDestroy)

#include "guests.c"

// Checkpoints

DOES_NOTHING(cuCheckpointProcessLock)
DOES_NOTHING(cuCheckpointProcessCheckpoint)
DOES_NOTHING(cuCheckpointProcessRestore)
DOES_NOTHING(cuCheckpointProcessUnlock)
