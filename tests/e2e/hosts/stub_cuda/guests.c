// The part of libcuda that only unmodified programs use, and graphs. Any image has the same kernels.
#include <sys/mman.h>

// Memory at chosen addresses

int cuMemGetAllocationGranularity(size_t* bytes) {
  *bytes = 2 << 20;
  return 0;
}

int cuMemAddressReserve(void** start, size_t bytes, size_t alignment, void* wanted) {
  MAY_FAIL;
  *start = mmap(wanted, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  return *start == MAP_FAILED ? OUT_OF_MEMORY : 0;
}

DOES_NOTHING(cuMemCreate)
DOES_NOTHING(cuMemRelease)
DOES_NOTHING(cuMemSetAccess)

// New memory is dirty, as a card's may be.
int cuMemMap(void* start, size_t bytes) {
  if (mprotect(start, bytes, PROT_READ | PROT_WRITE)) return OUT_OF_MEMORY;
  memset(start, 0xdd, bytes);
  return 0;
}

int cuMemUnmap(void* start, size_t bytes) {
  mmap(start, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED, -1, 0);
  return 0;
}

typedef struct {
  size_t column, row, kind;
  char *on_host, *on_device, *array;
  size_t pitch;
} End;

typedef struct {
  End from, to;
  size_t width, height;
} Copy;

int cuMemcpy2DAsync_v2(const Copy* copy) {
  enum { HOST = 1 };
  char* to = (int)copy->to.kind == HOST ? copy->to.on_host : copy->to.on_device;
  char* from = (int)copy->from.kind == HOST ? copy->from.on_host : copy->from.on_device;
  for (size_t row = 0; row < copy->height; row++) {
    memmove(to + row * copy->to.pitch, from + row * copy->from.pitch, copy->width);
  }
  return 0;
}

int cuMemsetD2D8Async(char* to, size_t pitch, unsigned char value, size_t width, size_t height) {
  for (size_t row = 0; row < height; row++) memset(to + row * pitch, value, width);
  return 0;
}

// Streams

int cuCtxSynchronize() { return fault; }

int cuCtxGetStreamPriorityRange(int* least, int* most) {
  *least = 0;
  *most = -5;
  return 0;
}

int cuStreamWaitEvent(Timeline* stream, Timeline* event) {
  if (event->until > timeline(stream)->until) timeline(stream)->until = event->until;
  return 0;
}

// Kernels. Each takes a pointer and an int.

enum Kernel { ADD = 1, DOUBLE, SLEEP, FAULT, PRINT };
static const char* NAMES[] = {"", "add", "double", "sleep", "fault", "print"};
static int variable;

typedef struct {
  long kernel;
  int* data;
  int value;
  unsigned threads;
} Launch;

typedef struct Graph {
  int count;
  Launch launches[64];
} Graph;

int cuLibraryLoadData(void** library, const char* image) {
  MAY_FAIL;
  if (!strstr(image + 16, "stub kernels")) return INVALID_IMAGE;
  *library = malloc(1);
  return 0;
}

FREES(cuLibraryUnload)

int cuLibraryGetKernel(long* kernel, void* library, const char* name) {
  for (*kernel = ADD; *kernel <= PRINT; ++*kernel) {
    if (strcmp(name, NAMES[*kernel]) == 0) return 0;
  }
  return NOT_FOUND;
}

int cuLibraryGetGlobal(int** start, size_t* bytes) {
  *start = &variable;
  *bytes = sizeof variable;
  return 0;
}

int cuKernelGetFunction(long* function, long kernel) {
  *function = kernel;
  return 0;
}

int cuFuncGetParamInfo(long function, size_t index, size_t* offset, size_t* bytes) {
  *offset = 8 * index;
  *bytes = index == 0 ? sizeof(int*) : sizeof(int);
  return index < 2 ? 0 : INVALID_VALUE;
}

static void run(Launch launch, Timeline* stream) {
  for (unsigned index = 0; index < launch.threads; index++) {
    if (launch.kernel == ADD) launch.data[index] += launch.value;
    if (launch.kernel == DOUBLE) launch.data[index] *= 2;
  }
  if (launch.kernel == SLEEP) {
    stream->until = (stream->until > now() ? stream->until : now()) + launch.value * 1e-6;
  }
  if (launch.kernel == FAULT) fault = ILLEGAL_ADDRESS;
  if (launch.kernel == PRINT) printf("the kernel has %d\n", launch.value);
}

typedef struct {
  unsigned grid[3], block[3], shared_bytes;
  Timeline* stream;
} Config;

int cuLaunchKernelEx(const Config* config, long kernel, void** parameters) {
  MAY_FAIL;
  if (config->block[0] > 1024 || config->grid[0] == 0) return INVALID_VALUE;
  Launch launch = {kernel, .threads = config->grid[0] * config->block[0]};
  memcpy(&launch.data, parameters[0], sizeof launch.data);
  memcpy(&launch.value, parameters[1], sizeof launch.value);
  Timeline* stream = timeline(config->stream);
  if (stream->capture) {
    stream->capture->launches[stream->capture->count++] = launch;
  } else {
    run(launch, stream);
  }
  return 0;
}

// Graphs

int cuStreamIsCapturing(Timeline* stream, int* status) {
  *status = timeline(stream)->capture != NULL;
  return 0;
}

int cuStreamBeginCapture_v2(Timeline* stream) {
  MAY_FAIL;
  stream->capture = calloc(1, sizeof(Graph));
  return 0;
}

int cuStreamEndCapture(Timeline* stream, Graph** graph) {
  MAY_FAIL;
  *graph = stream->capture;
  stream->capture = NULL;
  return 0;
}

int cuGraphInstantiateWithFlags(Graph** executable, Graph* graph) {
  MAY_FAIL;
  *executable = memcpy(malloc(sizeof *graph), graph, sizeof *graph);
  return 0;
}

int cuGraphLaunch(Graph* graph, Timeline* stream) {
  MAY_FAIL;
  for (int index = 0; index < graph->count; index++) run(graph->launches[index], timeline(stream));
  return 0;
}

FREES(cuGraphDestroy)
FREES(cuGraphExecDestroy)
