// What the test programs use of CUDA, declared here since CI has none of NVIDIA's headers.
#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { TO_DEVICE = 1, TO_HOST = 2, WITHIN_DEVICE = 3, INFERRED = 4, NON_BLOCKING = 1 };
enum { INVALID_VALUE = 1, OUT_OF_MEMORY = 2, NOT_INITIALIZED = 3, NOT_READY = 600, NOT_SUPPORTED = 801 };

typedef struct {
  unsigned x, y, z;
} Dim3;
typedef void* Handle;

Handle __cudaRegisterFatBinary(const void* wrapper);
void __cudaRegisterFunction(Handle module, const void* on_host, const char*, const char* name);
void __cudaRegisterVar(Handle module, const void* on_host, const char*, const char* name);
int cudaLaunchKernel(const void* kernel, Dim3 grid, Dim3 block, void** parameters, size_t shared, Handle stream);
int cudaLaunchKernel_ptsz(const void* kernel, Dim3 grid, Dim3 block, void** parameters, size_t shared, Handle stream);

int cudaGetDeviceCount(int* count);
int cudaSetDevice(int ordinal);
int cudaGetDeviceProperties(void* properties, int ordinal);
int cudaGetLastError(void);
int cudaDeviceSynchronize(void);
int cudaDeviceReset(void);

int cudaMalloc(void* start, size_t bytes);
int cudaMallocHost(void* start, size_t bytes);
int cudaMallocManaged(void* start, size_t bytes, unsigned flags);
int cudaMallocAsync(void* start, size_t bytes, Handle stream);
int cudaFree(void* start);
int cudaFreeAsync(void* start, Handle stream);
int cudaMemGetInfo(size_t* free_bytes, size_t* total_bytes);
int cudaMemcpy(void* to, const void* from, size_t bytes, int kind);
int cudaMemcpyAsync(void* to, const void* from, size_t bytes, int kind, Handle stream);
int cudaMemcpy2D(void* to, size_t to_pitch, const void* from, size_t from_pitch, size_t width, size_t height, int kind);
int cudaMemcpyToSymbol(const void* symbol, const void* from, size_t bytes, size_t offset, int kind);
int cudaMemcpyFromSymbol(void* to, const void* symbol, size_t bytes, size_t offset, int kind);
int cudaMemset(void* start, int value, size_t bytes);
int cudaMemset2D(void* start, size_t pitch, int value, size_t width, size_t height);

int cudaStreamCreateWithFlags(Handle* stream, unsigned flags);
int cudaStreamSynchronize(Handle stream);
int cudaStreamQuery(Handle stream);
int cudaStreamWaitEvent(Handle stream, Handle event, unsigned flags);
int cudaLaunchHostFunc(Handle stream, void (*function)(void*), void* data);
int cudaEventCreate(Handle* event);
int cudaEventRecord(Handle event, Handle stream);
int cudaEventQuery(Handle event);
int cudaEventSynchronize(Handle event);
int cudaStreamBeginCapture(Handle stream, int mode);
int cudaStreamIsCapturing(Handle stream, int* status);
int cudaStreamEndCapture(Handle stream, Handle* graph);
int cudaGraphInstantiate(Handle* executable, Handle graph, unsigned long flags);
int cudaGraphLaunch(Handle executable, Handle stream);

int cuGetExportTable(const void** table, const void* id);
int cuGetProcAddress_v2(const char* name, void** function, int version, unsigned long flags, int* verdict);
int cuCtxGetDevice(int* ordinal);
int cuCtxGetDevice_v2(int* ordinal, Handle context);
int cuModuleLoadData(Handle* module, const void* image);
int cuModuleGetFunction(Handle* function, Handle module, const char* name);
int cuLaunchKernel(Handle function, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned shared,
                   Handle stream, void** parameters, void** extra);
int nvmlInit_v2(void);
int nvmlDeviceGetHandleByIndex_v2(unsigned index, Handle* device);
int nvmlDeviceGetMemoryInfo(Handle device, size_t memory[3]);

int cublasCreate_v2(Handle* handle);
int cublasSetStream_v2(Handle handle, Handle stream);
int cublasGetStream_v2(Handle handle, Handle* stream);
int cublasSaxpy_v2(Handle handle, int n, const float* alpha, const float* x, int incx, float* y, int incy);
int cublasSdot_v2(Handle handle, int n, const float* x, int incx, const float* y, int incy, float* sum);
int cublasSger_v2(Handle handle, int m, int n, const float* alpha, const float* x, int incx, const float* y,
                  int incy, float* a, int lda);

int cudnnCreate(Handle* handle);
size_t cudnnGetVersion(void);
void cudnnGetLastErrorString(char* message, size_t room);
int cudnnBackendCreateDescriptor(int type, Handle* descriptor);
int cudnnBackendSetAttribute(Handle descriptor, int name, int type, long count, const void* elements);
int cudnnBackendGetAttribute(Handle descriptor, int name, int type, long room, long* count, void* elements);
int cudnnBackendFinalize(Handle descriptor);
int cudnnBackendExecute(Handle handle, Handle plan, Handle pack);

#define EXPECT(found, wanted) \
  do { \
    long long outcome = (found); \
    if (outcome != (long long)(wanted)) { \
      fprintf(stderr, "line %d: %s is %lld, not %s\n", __LINE__, #found, outcome, #wanted); \
      exit(1); \
    } \
  } while (0)
#define OK(call) EXPECT(call, 0)

// The stub driver's kernels and its variable, registered as nvcc's code would.
static const char ADD, DOUBLE, SLEEP, FAULT, PRINT, VARIABLE;
static const struct {
  unsigned long magic, bytes;
  char code[3 << 20];
} IMAGE = {0xba55ed50, sizeof IMAGE.code, "stub kernels"};

__attribute__((constructor)) static void register_kernels(void) {
  static const struct {
    unsigned long magic;
    const void* image;
  } wrapper = {0x466243b1, &IMAGE};
  Handle module = __cudaRegisterFatBinary(&wrapper);
  __cudaRegisterFunction(module, &ADD, "", "add");
  __cudaRegisterFunction(module, &DOUBLE, "", "double");
  __cudaRegisterFunction(module, &SLEEP, "", "sleep");
  __cudaRegisterFunction(module, &FAULT, "", "fault");
  __cudaRegisterFunction(module, &PRINT, "", "print");
  __cudaRegisterVar(module, &VARIABLE, "", "variable");
}

static int launch(const char* kernel, unsigned threads, int* data, int value, Handle stream) {
  void* parameters[] = {&data, &value};
  return cudaLaunchKernel(kernel, (Dim3){1, 1, 1}, (Dim3){threads, 1, 1}, parameters, 0, stream);
}

static int* new_int(void) {
  int* number;
  OK(cudaMalloc(&number, sizeof *number));
  return number;
}

static int read_int(const int* on_device) {
  int value;
  OK(cudaMemcpy(&value, on_device, sizeof value, TO_HOST));
  return value;
}

static Handle new_stream(void) {
  Handle stream;
  OK(cudaStreamCreateWithFlags(&stream, NON_BLOCKING));
  return stream;
}

// Tells the test how far the program has got.
static void announce(const char* line) {
  puts(line);
  fflush(stdout);
}
