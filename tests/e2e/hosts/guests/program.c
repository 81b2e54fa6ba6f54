// An ordinary CUDA program. Its first argument names one of its parts, and its second is a number.
#include "program.h"

static long number;

static void copies(void) {
  // Around the sizes at which a copy is cut into pieces, and at which it becomes a transfer.
  for (size_t bytes = 1; bytes < 40 << 20; bytes = bytes * 11 + 3) {
    unsigned char *sent = malloc(bytes), *back = malloc(bytes), *first, *second;
    for (size_t index = 0; index < bytes; index++) sent[index] = index * 7 + index / 251;
    OK(cudaMalloc(&first, bytes + 5));
    OK(cudaMalloc(&second, bytes));
    OK(cudaMemcpy(back, second, bytes, TO_HOST));
    EXPECT(back[0] | back[bytes / 2] | back[bytes - 1], 0);
    OK(cudaMemcpy(first + 5, sent, bytes, TO_DEVICE));
    OK(cudaMemcpy(second, first + 5, bytes, INFERRED));
    OK(cudaMemcpy(back, second, bytes, INFERRED));
    OK(memcmp(sent, back, bytes));
    EXPECT(cudaMemcpy(back, second + 1, bytes, TO_HOST), INVALID_VALUE);
    OK(cudaFree(first));
    OK(cudaFree(second));
    EXPECT(cudaFree(second), INVALID_VALUE);
  }

  char *grid, rows[] = "abc.def.ghi.", found[] = "###############";
  OK(cudaMalloc(&grid, 3 * 64));
  OK(cudaMemcpy2D(grid, 64, rows, 4, 3, 3, TO_DEVICE));
  OK(cudaMemset2D(grid + 1, 64, '-', 1, 2));
  OK(cudaMemcpy2D(grid + 32, 64, grid, 64, 3, 3, WITHIN_DEVICE));
  OK(cudaMemcpy2D(found, 5, grid + 32, 64, 3, 3, TO_HOST));
  OK(strcmp(found, "a-c##d-f##ghi##"));

  int value = 41;
  OK(cudaMemcpyToSymbol(&VARIABLE, &value, sizeof value, 0, TO_DEVICE));
  value = 0;
  OK(cudaMemcpyFromSymbol(&value, &VARIABLE, sizeof value, 0, TO_HOST));
  EXPECT(value, 41);
  EXPECT(cudaMemcpyFromSymbol(&value, &VARIABLE, sizeof value, 1, TO_HOST), INVALID_VALUE);

  void *freed, *again;
  Handle stream = new_stream();
  OK(cudaMallocAsync(&freed, 4000, stream));
  OK(cudaFreeAsync(freed, stream));
  OK(cudaMallocAsync(&again, 3000, stream));
  EXPECT(again == freed, 1);
}

// Adding and doubling give another result in any other order, or if one of them runs twice.
static void steps(void) {
  int *sum = new_int(), *pinned;
  OK(cudaMallocHost(&pinned, sizeof *pinned));
  unsigned expected = 0;
  for (int step = 0; step < number; step++) {
    for (int index = 0; index < 10; index++) {
      OK(launch(&ADD, 1, sum, step + index, 0));
      OK(launch(&DOUBLE, 1, sum, 0, 0));
      expected = (expected + step + index) * 2;
    }
    OK(cudaMemcpyAsync(pinned, sum, sizeof *sum, TO_HOST, 0));
    OK(cudaStreamSynchronize(0));
    EXPECT((unsigned)*pinned, expected);
    OK(cudaStreamSynchronize(0));
  }
}

static void pinned_memory(void) {
  int *source = new_int(), *target = new_int(), *pinned;
  Handle stream = new_stream(), event;
  OK(cudaMallocHost(&pinned, sizeof *pinned));
  OK(cudaEventCreate(&event));
  for (int round = 1; round <= 20; round++) {
    OK(launch(&SLEEP, 1, 0, 2000, stream));
    OK(launch(&ADD, 1, source, 1, stream));
    OK(cudaMemcpyAsync(pinned, source, sizeof *pinned, TO_HOST, stream));
    OK(cudaEventRecord(event, stream));
    if (round % 2) {
      OK(cudaMemcpyAsync(target, pinned, sizeof *pinned, TO_DEVICE, stream));
      OK(cudaStreamSynchronize(stream));
      EXPECT(read_int(target), round);
    } else {
      while (cudaEventQuery(event) == NOT_READY) {}
      EXPECT(*pinned, round);
    }
  }
  OK(cudaGetLastError());
}

static volatile int may_return;

static void triple(void* pinned) {
  while (!may_return) usleep(1000);
  *(int*)pinned *= 3;
}

static void callbacks(void) {
  int *value = new_int(), *pinned;
  Handle stream = new_stream();
  OK(cudaMallocHost(&pinned, sizeof *pinned));
  for (int round = 0; round < 3; round++) {
    OK(launch(&ADD, 1, value, 1, stream));
    OK(cudaMemcpyAsync(pinned, value, sizeof *pinned, TO_HOST, stream));
    OK(cudaLaunchHostFunc(stream, triple, pinned));
    OK(cudaMemcpyAsync(value, pinned, sizeof *pinned, TO_DEVICE, stream));
  }
  // A kernel that is new to the worker, while the first callback has yet to return.
  OK(launch(&DOUBLE, 1, value, 0, stream));
  EXPECT(cudaStreamQuery(stream), NOT_READY);
  may_return = 1;
  OK(cudaStreamSynchronize(stream));
  EXPECT(read_int(value), 2 * 3 * (1 + 3 * (1 + 3)));
}

static void* wait_for_ever(void* stream) {
  cudaStreamSynchronize(stream);
  abort();
}

static void threads(void) {
  int *value = new_int(), found, one = 1;
  Handle slow = new_stream(), quick = new_stream();
  pthread_t waiter;
  OK(launch(&SLEEP, 1, 0, 2000000000, slow));
  pthread_create(&waiter, 0, wait_for_ever, slow);
  for (int round = 1; round <= 50; round++) {
    OK(launch(&ADD, 1, value, 1, quick));
    OK(cudaMemcpyAsync(&found, value, sizeof found, TO_HOST, quick));
    EXPECT(found, round);
  }
  void* parameters[] = {&value, &one};
  OK(cudaLaunchKernel_ptsz(&ADD, (Dim3){1, 1, 1}, (Dim3){1, 1, 1}, parameters, 0, 0));
  OK(cudaMemcpyAsync(&found, value, sizeof found, TO_HOST, (Handle)2));
  EXPECT(found, 51);
  _exit(0);
}

static void graphs(void) {
  int *value = new_int(), status;
  Handle stream = new_stream(), graph, executable;
  OK(cudaStreamBeginCapture(stream, 0));
  OK(launch(&ADD, 1, value, 1, stream));
  OK(launch(&DOUBLE, 1, value, 0, stream));
  OK(cudaStreamIsCapturing(stream, &status));
  EXPECT(status, 1);
  OK(cudaStreamEndCapture(stream, &graph));
  OK(cudaGraphInstantiate(&executable, graph, 0));
  for (int run = 0; run < 3; run++) OK(cudaGraphLaunch(executable, stream));
  OK(cudaStreamSynchronize(stream));
  EXPECT(read_int(value), 14);

  OK(cudaStreamBeginCapture(stream, 0));
  EXPECT(cudaStreamSynchronize(stream), 900);
  EXPECT(cudaStreamEndCapture(stream, &graph), 901);
  EXPECT(read_int(value), 14);
}

static void driver(void) {
  int *value = new_int(), five = 5, verdict;
  Handle module, function, found;
  EXPECT(cuModuleLoadData(&module, "this text is not any kind of module"), 200);
  OK(cuModuleLoadData(&module, &IMAGE));
  EXPECT(cuModuleGetFunction(&function, module, "absent"), 500);
  OK(cuModuleGetFunction(&function, module, "add"));
  struct { int* data; int value; } packed = {value, 2};
  size_t bytes = sizeof packed;
  OK(cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, 0, (void*[]){&value, &five}, 0));
  OK(cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, 0, 0, (void*[]){(void*)1, &packed, (void*)2, &bytes, 0}));
  EXPECT(read_int(value), 7);
  OK(cuGetProcAddress_v2("cuCtxGetDevice", &found, 12000, 0, &verdict));
  EXPECT(found == cuCtxGetDevice, 1);
  OK(cuGetProcAddress_v2("cuCtxGetDevice", &found, 13000, 0, &verdict));
  EXPECT(found == cuCtxGetDevice_v2, 1);

  OK(launch(&PRINT, 1, 0, 7, 0));
  OK(cudaDeviceSynchronize());
  OK(cudaDeviceReset());
  EXPECT(cudaFree(value), INVALID_VALUE);
  value = new_int();
  OK(launch(&ADD, 1, value, 3, 0));
  EXPECT(read_int(value), 3);
}

static void refusals(void) {
  int* value = new_int();
  void* other;
  EXPECT(launch(&ADD, 2000, value, 1, 0), INVALID_VALUE);
  EXPECT(cudaGetLastError(), INVALID_VALUE);
  OK(cudaGetLastError());
  EXPECT(cudaSetDevice(1), 101);
  EXPECT(cudaStreamSynchronize(&other), 400);
  for (int twice = 0; twice < 2; twice++) EXPECT(cudaMallocManaged(&other, 4, 1), NOT_SUPPORTED);
  EXPECT(cuGetExportTable((const void**)&other, 0), NOT_SUPPORTED);
  OK(cudaMallocHost(&other, 4));
  EXPECT(launch(&ADD, 1, other, 1, 0), NOT_SUPPORTED);
  OK(launch(&ADD, 1, value, 1, 0));
  EXPECT(read_int(value), 1);
}

static void quota(void) {
  size_t free_bytes, total, memory[3];
  Handle card;
  void* blocks[64];
  int count = 0;
  OK(cudaMemGetInfo(&free_bytes, &total));
  EXPECT(total, number);
  while (cudaMalloc(&blocks[count], 32 << 20) == 0) count++;
  EXPECT(cudaGetLastError(), OUT_OF_MEMORY);
  EXPECT(count, free_bytes / (32 << 20));
  EXPECT(count > 0, 1);
  OK(nvmlInit_v2());
  OK(nvmlDeviceGetHandleByIndex_v2(0, &card));
  OK(nvmlDeviceGetMemoryInfo(card, memory));
  EXPECT(memory[1], free_bytes % (32 << 20));
  OK(cudaFree(blocks[0]));
  OK(cudaMalloc(&blocks[0], 32 << 20));
  OK(launch(&ADD, 1, blocks[0], 1, 0));
  announce("full");
  getchar();
  EXPECT(read_int(blocks[0]), 1);
}

// Launches a kernel that faults, or one that sleeps, and expects `number` from then on.
static void lose_context(const char* kernel, int microseconds) {
  int *value = new_int(), found;
  OK(launch(&PRINT, 1, 0, 1, 0));
  OK(cudaDeviceSynchronize());
  OK(launch(kernel, 1, 0, microseconds, 0));
  EXPECT(cudaDeviceSynchronize(), number);
  EXPECT(cudaMemcpy(&found, value, sizeof found, TO_HOST), number);
  EXPECT(launch(&ADD, 1, value, 1, 0), number);
  EXPECT(cudaMalloc(&value, 4), number);
}

static void fault(void) { lose_context(&FAULT, 0); }
static void endless(void) { lose_context(&SLEEP, 2000000000); }

static void lost(void) {
  enum { UNAVAILABLE = 46 };
  int *value = new_int(), found;
  announce("running");
  getchar();
  EXPECT(cudaMemcpy(&found, value, sizeof found, TO_HOST), UNAVAILABLE);
  EXPECT(cudaMemset(value, 0, sizeof found), UNAVAILABLE);
}

static int in_child(void (*part)(void)) {
  int status;
  if (fork() == 0) {
    part();
    exit(0);
  }
  wait(&status);
  return status;
}

static void cannot_start(void) {
  void* start;
  EXPECT(cudaMalloc(&start, 4), NOT_INITIALIZED);
}

static void forks(void) {
  int count;
  OK(cudaGetDeviceCount(&count));
  OK(in_child(steps));
  int* value = new_int();
  OK(launch(&ADD, 1, value, 1, 0));
  OK(in_child(cannot_start));
  EXPECT(read_int(value), 1);
}

static void blas(void) {
  Handle handle, stream = new_stream(), found;
  float *x, *y, *a, ones[200], sum, alpha = 2;
  for (int index = 0; index < 200; index++) ones[index] = 1;
  OK(cudaMalloc(&x, sizeof ones));
  OK(cudaMalloc(&y, sizeof ones));
  OK(cudaMalloc(&a, 200 * sizeof ones));
  OK(cudaMemcpy(x, ones, sizeof ones, TO_DEVICE));
  // Stands for the version that the program was linked against.
  if (getenv("PROGRAM_LIBRARY")) EXPECT(dlopen(getenv("PROGRAM_LIBRARY"), RTLD_LAZY) != NULL, 1);
  EXPECT(cublasCreate_v2(&handle), number);
  if (number) return;
  OK(cublasSetStream_v2(handle, stream));
  OK(cublasGetStream_v2(handle, &found));
  EXPECT(found == stream, 1);
  for (int n = 1; n <= 100; n++) {
    OK(cublasSaxpy_v2(handle, n, &alpha, x, 1, y, 1));
    OK(cublasSger_v2(handle, n, 3, &alpha, x, 1, x, 1, a, 200));
    EXPECT(cublasSger_v2(handle, n + 1, 3, &alpha, x, 1, x, 1, a, n), 7);
  }
  OK(cublasSdot_v2(handle, 200, x, 1, y, 1, &sum));
  EXPECT(sum, 100 * 101);
  OK(cublasSdot_v2(handle, 200, x, 1, a, 1, &sum));
  EXPECT(sum, 100 * 101);
}

enum { INT64 = 3, POINTER = 6, NOTE = 11, DESCRIPTOR = 15 };

static Handle descriptor(int type) {
  Handle handle;
  OK(cudnnBackendCreateDescriptor(type, &handle));
  return handle;
}

static void dnn(void) {
  Handle handle, scalar = descriptor(17), heuristic = descriptor(4), configurations[20];
  long count, one = 1, ids[] = {2, 1};
  OK(cudnnCreate(&handle));
  EXPECT(cudnnGetVersion(), 90202);
  OK(cudnnBackendSetAttribute(scalar, 901, 1, 1, &(int){0}));
  OK(cudnnBackendSetAttribute(scalar, 902, INT64, 1, &one));
  OK(cudnnBackendSetAttribute(scalar, 906, INT64, 1, ids));
  OK(cudnnBackendSetAttribute(scalar, 908, 2, 1, &(char){1}));
  OK(cudnnBackendFinalize(scalar));
  OK(cudnnBackendSetAttribute(heuristic, 201, DESCRIPTOR, 1, &scalar));
  OK(cudnnBackendFinalize(heuristic));
  for (int index = 0; index < 20; index++) configurations[index] = descriptor(3);
  OK(cudnnBackendGetAttribute(heuristic, 202, DESCRIPTOR, 20, &count, configurations));
  EXPECT(count, 20);
  for (int index = 0; index < 20; index++) {
    Handle engine = descriptor(2);
    int notes[] = {-1, -1};
    OK(cudnnBackendGetAttribute(configurations[index], 300, DESCRIPTOR, 1, &count, &engine));
    OK(cudnnBackendGetAttribute(engine, 1303, NOTE, 2, &count, notes));
    EXPECT(notes[0], index);
    EXPECT(notes[1], -1);
  }

  Handle plans[] = {descriptor(5), descriptor(5)};
  char message[100];
  OK(cudnnBackendSetAttribute(plans[0], 401, DESCRIPTOR, 1, &configurations[0]));
  OK(cudnnBackendSetAttribute(plans[1], 401, DESCRIPTOR, 1, &configurations[7]));
  EXPECT(cudnnBackendFinalize(plans[0]), 3000);
  cudnnGetLastErrorString(message, sizeof message);
  OK(strcmp(message, "not engine 0"));
  OK(cudnnBackendFinalize(plans[1]));
  float factor, product, *on_device = (float*)new_int();
  for (factor = 1; factor <= 30; factor++) {
    Handle pack = descriptor(16);
    OK(cudnnBackendSetAttribute(pack, 1000, INT64, 2, ids));
    OK(cudnnBackendSetAttribute(pack, 1001, POINTER, 2, (void*[]){&factor, on_device}));
    OK(cudnnBackendFinalize(pack));
    OK(cudnnBackendExecute(handle, plans[1], pack));
  }
  OK(cudaMemcpy(&product, on_device, sizeof product, TO_HOST));
  EXPECT(product, 7 * 30);
}

static void two_devices(void) {
  int count, *values[2];
  Handle event;
  OK(cudaGetDeviceCount(&count));
  EXPECT(count, 2);
  for (int ordinal = 0; ordinal < 2; ordinal++) {
    OK(cudaSetDevice(ordinal));
    values[ordinal] = new_int();
    OK(launch(&ADD, 1, values[ordinal], 10 + ordinal, 0));
  }
  EXPECT(read_int(values[0]), 10);
  OK(cudaMemcpyAsync(values[0], values[1], sizeof(int), WITHIN_DEVICE, 0));
  OK(cudaEventCreate(&event));
  OK(cudaEventRecord(event, 0));
  OK(cudaSetDevice(0));
  OK(cudaStreamWaitEvent(0, event, 0));
  OK(launch(&DOUBLE, 1, values[0], 0, 0));
  EXPECT(read_int(values[0]), 22);
  EXPECT(read_int(values[1]), 11);
}

// Trains for ever: steps of 40 ms, each of which ends with reading its loss.
static void train(void) {
  int* loss = new_int();
  for (int step = 0;; step++) {
    for (int layer = 0; layer < 80; layer++) OK(launch(&SLEEP, 1, 0, 500, 0));
    read_int(loss);
    if (step == 0) announce("running");
  }
}

static void notebook(void) {
  int* value = new_int();
  OK(launch(&ADD, 1, value, 21, 0));
  EXPECT(read_int(value), 21);
  announce("idle");
  getchar();
  OK(launch(&DOUBLE, 1, value, 0, 0));
  EXPECT(read_int(value), 42);
}

static void no_device(void) {
  int count = 7;
  EXPECT(cudaGetDeviceCount(&count), 100);
  EXPECT(count, 0);
}

int main(int argument_count, char** arguments) {
#define PART(name) {#name, name}
  struct {
    const char* name;
    void (*run)(void);
  } parts[] = {PART(copies),   PART(steps), PART(pinned_memory), PART(callbacks), PART(threads),     PART(graphs),
               PART(driver),   PART(quota), PART(refusals),      PART(fault),     PART(endless),     PART(lost),
               PART(forks),    PART(blas),  PART(dnn),           PART(train),     PART(two_devices), PART(no_device),
               PART(notebook)};
  number = argument_count > 2 ? atol(arguments[2]) : 0;
  for (size_t index = 0; index < sizeof parts / sizeof *parts; index++) {
    if (strcmp(parts[index].name, arguments[1]) == 0) {
      parts[index].run();
      return 0;
    }
  }
  return 2;
}
