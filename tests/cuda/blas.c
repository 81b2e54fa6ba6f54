// Calls each of cuBLAS's 54 Level-1 routines, and some of Levels 2 and 3, and prints every bit that
// they leave. It knows nothing of remgpu.
#include <cublasLt.h>
#include <cublas_v2.h>
#include <cuda_runtime.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

enum { N = 1000, ORDER = 24, BYTES = 4 * N * 16 };

static cublasHandle_t h;
static void *x, *y, *z;
// Scalars and results on the host.
static _Alignas(16) unsigned char scalars[8][48];

static uint64_t hash(uint64_t state, const unsigned char* bytes, size_t count) {
  for (size_t index = 0; index < count; index++) state = (state ^ bytes[index]) * 0x100000001b3;
  return state;
}

static void fill(void* to, size_t bytes, int is_double) {
  for (size_t index = 0; index < bytes / (is_double ? 8 : 4); index++) {
    double value = 0.25 + rand() / (double)RAND_MAX;
    if (is_double) ((double*)to)[index] = value;
    if (!is_double) ((float*)to)[index] = value;
  }
}

static void prepare(int is_double) {
  static unsigned char data[BYTES];
  void* arrays[] = {x, y, z};
  for (int index = 0; index < 3; index++) {
    fill(data, BYTES, is_double);
    cudaMemcpy(arrays[index], data, BYTES, cudaMemcpyHostToDevice);
  }
  fill(scalars, sizeof scalars, is_double);
}

static void report(const char* name, cublasStatus_t status) {
  static unsigned char data[BYTES];
  uint64_t state = hash(0, scalars[0], sizeof scalars);
  void* arrays[] = {x, y, z};
  for (int index = 0; index < 3; index++) {
    if (cudaMemcpy(data, arrays[index], BYTES, cudaMemcpyDeviceToHost)) exit(1);
    state = hash(state, data, BYTES);
  }
  printf("%s %d %016lx\n", name, status, state);
}

#define S(index) ((void*)scalars[index])
#define RUN(is_double, name, ...) prepare(is_double), report(#name, cublas##name(h, __VA_ARGS__))

// `T` and `t` are a type's letter, and `R` that of its real part.
#define ANY_TYPE(d, T, t) \
  RUN(d, I##t##amax, N, x, 2, S(0)); \
  RUN(d, I##t##amin, N, x, 1, S(0)); \
  RUN(d, T##axpy, N, S(0), x, 2, y, -1); \
  RUN(d, T##copy, N, x, 1, y, 3); \
  RUN(d, T##rot, N, x, 1, y, 2, S(0), S(1)); \
  RUN(d, T##rotg, S(0), S(1), S(2), S(3)); \
  RUN(d, T##scal, N, S(0), x, 3); \
  RUN(d, T##swap, N, x, 2, y, 1)
#define REAL_TYPE(d, T, t) \
  ANY_TYPE(d, T, t); \
  RUN(d, T##asum, N, x, 2, S(0)); \
  RUN(d, T##dot, N, x, 1, y, 2, S(0)); \
  RUN(d, T##nrm2, N, x, 3, S(0)); \
  RUN(d, T##rotmg, S(0), S(1), S(2), S(3), S(4)); \
  report(#T "rotm", cublas##T##rotm(h, N, x, 1, y, 1, S(4)))
#define COMPLEX_TYPE(d, T, t, R, r) \
  ANY_TYPE(d, T, t); \
  RUN(d, R##t##asum, N, x, 2, S(0)); \
  RUN(d, T##dotc, N, x, 1, y, 2, S(0)); \
  RUN(d, T##dotu, N, x, 2, y, 1, S(0)); \
  RUN(d, R##t##nrm2, N, x, 1, S(0)); \
  RUN(d, T##r##rot, N, x, 1, y, 1, S(0), S(1)); \
  RUN(d, T##r##scal, N, S(0), x, 2)

#define MATRICES(d, T) \
  RUN(d, T##gemv, CUBLAS_OP_T, ORDER, 9, S(0), x, ORDER, y, 1, S(1), z, 2); \
  RUN(d, T##gbmv, CUBLAS_OP_N, ORDER, ORDER, 2, 3, S(0), x, 6, y, 1, S(1), z, 1); \
  RUN(d, T##trsv, CUBLAS_FILL_MODE_LOWER, CUBLAS_OP_N, CUBLAS_DIAG_NON_UNIT, ORDER, x, ORDER, y, 1); \
  RUN(d, T##gemm, CUBLAS_OP_N, CUBLAS_OP_C, ORDER, 7, 9, S(0), x, ORDER, y, ORDER, S(1), z, ORDER); \
  RUN(d, T##gemm, CUBLAS_OP_N, CUBLAS_OP_N, ORDER, 7, 9, S(0), x, ORDER - 1, y, ORDER, S(1), z, ORDER); \
  RUN(d, T##syrk, CUBLAS_FILL_MODE_UPPER, CUBLAS_OP_N, ORDER, 5, S(0), x, ORDER, S(1), z, ORDER); \
  RUN(d, T##gemmStridedBatched, CUBLAS_OP_N, CUBLAS_OP_N, 8, 8, 8, S(0), x, 8, 64, y, 8, 64, S(1), z, 8, 64, 5); \
  RUN(d, T##gemm_64, CUBLAS_OP_T, CUBLAS_OP_N, 5, 6, 7, S(0), x, 8, y, 8, S(1), z, 8)

static void other_forms(void) {
  MATRICES(0, S);
  MATRICES(1, D);
  MATRICES(0, C);
  MATRICES(1, Z);
  RUN(1, Zherk, CUBLAS_FILL_MODE_LOWER, CUBLAS_OP_C, 9, ORDER, S(0), x, ORDER, S(1), z, ORDER);
  RUN(1, Idamax_64, N, x, 1, S(0));
  RUN(1, DotcEx, N, x, CUDA_C_64F, 1, y, CUDA_C_64F, 1, S(0), CUDA_C_64F, CUDA_C_64F);
  RUN(0, GemmEx, CUBLAS_OP_N, CUBLAS_OP_N, 16, 16, 16, S(0), x, CUDA_C_32F, 16, y, CUDA_C_32F, 16, S(1), z,
      CUDA_C_32F, 16, CUBLAS_COMPUTE_32F, CUBLAS_GEMM_DEFAULT);
  RUN(0, GemmEx, CUBLAS_OP_N, CUBLAS_OP_N, 16, 16, 16, S(0), x, CUDA_R_8I, 16, y, CUDA_R_64F, 16, S(1), z,
      CUDA_R_32F, 16, CUBLAS_COMPUTE_32F, CUBLAS_GEMM_DEFAULT);

  cublasSetMathMode(h, CUBLAS_TF32_TENSOR_OP_MATH);
  RUN(0, Sgemm, CUBLAS_OP_N, CUBLAS_OP_N, 64, 64, 64, S(0), x, 64, y, 64, S(1), z, 64);
  cublasSetPointerMode(h, CUBLAS_POINTER_MODE_DEVICE);
  RUN(1, Ddot, N, x, 1, y, 1, z);
  RUN(1, Daxpy, N, z, x, 1, y, 1);
  cublasSetPointerMode(h, CUBLAS_POINTER_MODE_HOST);
  prepare(0);
  report("SetVector", cublasSetVector(6, 4, scalars, 2, x, 3));
  report("GetMatrix", cublasGetMatrix(3, 4, 4, y, 10, scalars, 5));

  cublasLtMatmulDescOpaque_t product;
  cublasLtMatrixLayout_t layout;
  cublasLtMatmulDescInit(&product, CUBLAS_COMPUTE_64F, CUDA_R_64F);
  cublasLtMatrixLayoutCreate(&layout, CUDA_R_64F, 32, 32, 32);
  prepare(1);
  report("LtMatmul", cublasLtMatmul((cublasLtHandle_t)h, &product, S(0), x, layout, y, layout, S(1), z, layout,
                                    z, layout, NULL, NULL, 0, 0));
}

int main(void) {
  if (cublasCreate(&h) || cudaMalloc(&x, BYTES) || cudaMalloc(&y, BYTES) || cudaMalloc(&z, BYTES)) return 1;
  REAL_TYPE(0, S, s);
  REAL_TYPE(1, D, d);
  COMPLEX_TYPE(0, C, c, S, s);
  COMPLEX_TYPE(1, Z, z, D, d);
  puts("other forms");
  other_forms();
  return cublasDestroy(h);
}
