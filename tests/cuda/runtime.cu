// Uses the CUDA runtime, cuRAND and cuFFT, and prints what it sees. It knows nothing of remgpu.
#include <cooperative_groups.h>
#include <cufft.h>
#include <curand.h>

#include <cassert>
#include <cstdio>
#include <cstring>
#include <vector>

#define SHOW(value) printf("%s = %lld\n", #value, (long long)(value))

__constant__ int factors[4];
__device__ int counter = 5;

struct Large {
  char padding[3001];
  int* target;
  double value;
};

__global__ void scale(int* data) { data[threadIdx.x] *= factors[threadIdx.x % 4] + counter; }
__global__ void store(char small, Large large) { *large.target = small + large.value + large.padding[3000]; }
__global__ void say(int number) { printf("a kernel says %d\n", number); }
__global__ void insist(int number) { assert(number == 0); }

__global__ void reverse(int* data) {
  extern __shared__ int shared[];
  shared[20000 + threadIdx.x] = data[threadIdx.x];
  __syncthreads();
  data[threadIdx.x] = shared[20000 + blockDim.x - 1 - threadIdx.x];
}

__global__ void count_blocks(int* data) {
  atomicAdd(data, 1);
  cooperative_groups::this_grid().sync();
  data[1 + blockIdx.x] = data[0];
}

__global__ void cluster_size(int* data) {
#if __CUDA_ARCH__ >= 900
  *data = cooperative_groups::this_cluster().num_blocks();
#endif
}

static int* data;

static void show_data(const char* what) {
  int found[8];
  printf("%s: %d", what, cudaMemcpy(found, data, sizeof found, cudaMemcpyDeviceToHost));
  for (int value : found) printf(" %d", value);
  printf("\n");
}

static void properties() {
  cudaDeviceProp p;
  SHOW(cudaGetDeviceProperties(&p, 0));
  printf("%s %02x\n", p.name, p.uuid.bytes[15] & 255);
  SHOW(p.totalGlobalMem), SHOW(p.sharedMemPerBlock), SHOW(p.memPitch), SHOW(p.maxGridSize[2]);
  SHOW(p.totalConstMem), SHOW(p.major), SHOW(p.texturePitchAlignment), SHOW(p.multiProcessorCount);
  SHOW(p.maxTexture2DLinear[2]), SHOW(p.maxTextureCubemapLayered[1]), SHOW(p.maxSurface2DLayered[2]);
  SHOW(p.surfaceAlignment), SHOW(p.pciBusID), SHOW(p.l2CacheSize), SHOW(p.maxThreadsPerMultiProcessor);
  SHOW(p.sharedMemPerMultiprocessor), SHOW(p.cooperativeLaunch), SHOW(p.sharedMemPerBlockOptin);
  SHOW(p.reservedSharedMemPerBlock), SHOW(p.memoryPoolsSupported), SHOW(p.clusterLaunch), SHOW(p.gpuPciDeviceID);
  int version;
  SHOW(cudaDriverGetVersion(&version) + version);
  SHOW(cudaRuntimeGetVersion(&version) + version);
}

static void launches() {
  int start[8] = {1, 2, 3, 4, 5, 6, 7, 8}, values[4] = {1, 10, 100, 1000}, blocks;
  cudaMemcpy(data, start, sizeof start, cudaMemcpyDefault);
  SHOW(cudaMemcpyToSymbol(factors, values, sizeof values));
  scale<<<1, 8>>>(data);
  show_data("symbols");
  Large large = {{}, data, 2.5};
  large.padding[3000] = 4;
  store<<<1, 1>>>(3, large);
  show_data("structure");

  scale<<<1, 2000>>>(data);
  SHOW(cudaGetLastError());
  scale<<<0, 1>>>(data);
  SHOW(cudaGetLastError());
  reverse<<<1, 8, 100000>>>(data);
  SHOW(cudaGetLastError());
  SHOW(cudaFuncSetAttribute(reverse, cudaFuncAttributeMaxDynamicSharedMemorySize, 1 << 30));
  SHOW(cudaFuncSetAttribute(reverse, cudaFuncAttributeMaxDynamicSharedMemorySize, 100000));
  cudaGetLastError();
  reverse<<<1, 8, 100000>>>(data);
  show_data("shared memory");
  cudaFuncAttributes a;
  SHOW(cudaFuncGetAttributes(&a, reverse));
  SHOW(a.maxThreadsPerBlock), SHOW(a.numRegs), SHOW(a.binaryVersion), SHOW(a.maxDynamicSharedSizeBytes);
  SHOW(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, reverse, 128, 100000) + blocks);

  cudaMemset(data, 0, 32);
  void* parameters[] = {&data};
  SHOW(cudaLaunchCooperativeKernel(count_blocks, 7, 1, parameters));
  show_data("cooperative");
  cudaLaunchAttribute attribute = {cudaLaunchAttributeClusterDimension};
  attribute.val.clusterDim = {4, 1, 1};
  cudaLaunchConfig_t config = {8, 1, 0, 0, &attribute, 1};
  SHOW(cudaLaunchKernelEx(&config, cluster_size, data));
  SHOW(cudaOccupancyMaxActiveClusters(&blocks, cluster_size, &config) + blocks);
  show_data("cluster");
  fflush(stdout);
  say<<<1, 1>>>(42);
  SHOW(cudaDeviceSynchronize());
}

static void streams() {
  cudaStream_t first, second;
  cudaEvent_t begun, ended;
  int* pinned;
  float milliseconds;
  cudaStreamCreate(&first);
  cudaStreamCreateWithPriority(&second, cudaStreamNonBlocking, -1);
  cudaEventCreate(&begun);
  cudaEventCreate(&ended);
  cudaMallocHost(&pinned, 32);
  cudaEventRecord(begun, first);
  cudaMemcpyAsync(pinned, data, 32, cudaMemcpyDeviceToHost, first);
  cudaLaunchHostFunc(first, [](void* numbers) { static_cast<int*>(numbers)[1] = -9; }, pinned);
  cudaEventRecord(ended, first);
  cudaStreamWaitEvent(second, ended);
  cudaMemcpyAsync(data, pinned, 32, cudaMemcpyHostToDevice, second);
  cudaMemset2DAsync(data + 2, 8, 0, 4, 3, second);
  SHOW(cudaStreamSynchronize(second));
  SHOW(cudaEventElapsedTime(&milliseconds, begun, ended) == 0 && milliseconds > 0);
  show_data("callback");

  cudaGraph_t graph;
  cudaGraphExec_t executable;
  size_t nodes;
  cudaStreamBeginCapture(first, cudaStreamCaptureModeGlobal);
  scale<<<1, 8, 0, first>>>(data);
  cudaEventRecord(begun, first);
  cudaStreamWaitEvent(second, begun);
  cudaMemcpyAsync(data, data + 4, 8, cudaMemcpyDeviceToDevice, second);
  cudaEventRecord(ended, second);
  cudaStreamWaitEvent(first, ended);
  SHOW(cudaStreamEndCapture(first, &graph));
  SHOW(cudaGraphGetNodes(graph, nullptr, &nodes) + nodes);
  cudaGraphInstantiate(&executable, graph);
  cudaGraphLaunch(executable, first);
  SHOW(cudaGraphLaunch(executable, first));
  cudaStreamSynchronize(first);
  show_data("graph");
  SHOW(cudaStreamDestroy(first) + cudaStreamDestroy(second) + cudaFreeHost(pinned));
}

static void libraries() {
  curandGenerator_t generator;
  cufftHandle plan;
  float* signal;
  SHOW(cudaMallocAsync(&signal, 4096, 0));
  SHOW(curandCreateGenerator(&generator, CURAND_RNG_PSEUDO_PHILOX4_32_10));
  curandSetPseudoRandomGeneratorSeed(generator, 7);
  SHOW(curandGenerateNormal(generator, signal, 1024, 1.5f, 0.25f));
  SHOW(cufftPlan1d(&plan, 512, CUFFT_C2C, 1));
  SHOW(cufftExecC2C(plan, (cufftComplex*)signal, (cufftComplex*)signal, CUFFT_FORWARD));
  cudaMemcpyAsync(data, signal, 32, cudaMemcpyDeviceToDevice);
  show_data("a transform of noise");
  SHOW(cufftDestroy(plan) + curandDestroyGenerator(generator) + cudaFreeAsync(signal, 0));
}

int main() {
  properties();
  SHOW(cudaMalloc(&data, 4096));
  launches();
  streams();
  libraries();
  insist<<<1, 1>>>(1);
  fflush(stdout);
  cudaError_t failure = cudaDeviceSynchronize();
  printf("%s\n", cudaGetErrorString(failure));
  SHOW(cudaMemset(data, 0, 4));
}
