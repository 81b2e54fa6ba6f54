// libcublas of version MAJOR.MINOR. Its routines compute nothing.
#include "settings.h"

enum { NOT_INITIALIZED = 1 };

int cublasGetProperty(int property, int* value) {
  *value = property == 0 ? MAJOR : MINOR;
  return 0;
}

int cublasCreate_v2(void** handle) {
  MAY_FAIL;
  int is_too_new = MAJOR > DRIVER_VERSION / 1000 || (MAJOR >= 13 && CAPABILITY < 75);
  if (is_too_new) return NOT_INITIALIZED;
  *handle = malloc(1);
  return 0;
}

DOES_NOTHING(cublasDestroy_v2)
DOES_NOTHING(cublasSetStream_v2)
DOES_NOTHING(cublasSetWorkspace_v2)
DOES_NOTHING(cublasSetPointerMode_v2)
DOES_NOTHING(cublasSetMathMode)
DOES_NOTHING(cublasSetAtomicsMode)

#define ROUTINE(name) DOES_NOTHING(cublas##name##_v2_64)

// `T` and `t` are a type's letter, and `R` and `r` that of its real part.
#define ANY_TYPE(T, t) \
  ROUTINE(T##axpy) \
  ROUTINE(T##copy) \
  ROUTINE(T##swap) \
  ROUTINE(T##scal) \
  ROUTINE(T##rot) \
  ROUTINE(I##t##amax) \
  ROUTINE(I##t##amin) \
  DOES_NOTHING(cublas##T##rotg_v2)
#define REAL_TYPE(T, t) \
  ANY_TYPE(T, t) \
  ROUTINE(T##dot) \
  ROUTINE(T##nrm2) \
  ROUTINE(T##asum) \
  ROUTINE(T##rotm) \
  DOES_NOTHING(cublas##T##rotmg_v2)
#define COMPLEX_TYPE(T, t, R, r) \
  ANY_TYPE(T, t) \
  ROUTINE(T##dotu) \
  ROUTINE(T##dotc) \
  ROUTINE(R##t##nrm2) \
  ROUTINE(R##t##asum) \
  ROUTINE(T##r##scal) \
  ROUTINE(T##r##rot)

REAL_TYPE(S, s)
REAL_TYPE(D, d)
COMPLEX_TYPE(C, c, S, s)
COMPLEX_TYPE(Z, z, D, d)

// These three compute, for unmodified programs.

int cublasSaxpy_v2(void* handle, int n, const float* alpha, const float* x, int incx, float* y, int incy) {
  MAY_FAIL;
  for (int index = 0; index < n; index++) y[index * incy] += *alpha * x[index * incx];
  return 0;
}

int cublasSdot_v2(void* handle, int n, const float* x, int incx, const float* y, int incy, float* sum) {
  *sum = 0;
  for (int index = 0; index < n; index++) *sum += x[index * incx] * y[index * incy];
  return 0;
}

int cublasSger_v2(void* handle, int m, int n, const float* alpha, const float* x, int incx,
                  const float* y, int incy, float* a, int lda) {
  enum { INVALID_VALUE = 7 };
  if (lda < m) return INVALID_VALUE;
  for (int index = 0; index < m * n; index++) {
    a[index / m * lda + index % m] += *alpha * x[index % m * incx] * y[index / m * incy];
  }
  return 0;
}
