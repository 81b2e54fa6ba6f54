// CUDA's spelling of what the other headers use. NVRTC is given --fmad=false.
typedef unsigned long long u64;
typedef long long i64;

#define KERNEL(threads) extern "C" __global__ __launch_bounds__(threads) void
#define FUNCTION static __device__ __forceinline__
#define GLOBAL
#define SHARED __shared__
#define SHARED_POINTER
#define THREAD threadIdx.x
#define BLOCK ((u64)blockIdx.x)
#define BLOCKS ((u64)gridDim.x)
#define BARRIER() __syncthreads()
#define NOT_A_NUMBER ((real)__int_as_float(0x7fc00000))
// A graph's iterations are launched ahead of their test. Those after the last must do nothing.
#define GUARD_PARAMETER const u64* is_skipped,
#define GUARD() if (is_skipped && *is_skipped) return
#define LOAD_ONCE(from) __ldcs(from)
